#include "tc4.h"

#include "roast.h"
#include "uart.h"

enum { LINE_BYTES = 80, TAIL_BYTES = 16, MAX_WORDS = 6, BAD = -1, HOTTEST_C = 300 };

static char line[LINE_BYTES + 1];
static int length, spoilt, fahrenheit, four_channels;

static int is(const char *word, const char *text) {
    while (*word && *word == *text) word++, text++;
    return *word == *text;
}

static int ends_in(const char *word, const char *text) {
    while (*word && !is(word, text)) word++;
    return *word;
}

/* A plain decimal number in hundredths, or BAD. */
static int hundredths(const char *word) {
    int value = 0, digits = 0;
    for (; *word >= '0' && *word <= '9' && digits < 5; digits++) value = 10 * value + *word++ - '0';
    value *= 100;
    if (*word == '.')
        for (int weight = 10; *++word >= '0' && *word <= '9'; weight /= 10)
            value += weight * (*word - '0');
    return *word || !digits ? BAD : value;
}

static int percent(const char *word) {
    int value = hundredths(word);
    return value > 100 * 100 ? BAD : value;
}

static int heat_of(int share) { return (share * FULL_HEAT + 5000) / 10000; }

static void say(const char *text) {
    while (*text) uart_put((uint8_t)*text++);
}

static void say_number(int value, int decimals, const char *after) {
    char text[12], *at = text + sizeof text - 1;
    *at = 0;
    if (value < 0) uart_put('-'), value = -value;
    for (int digit = 0; value || digit <= decimals; digit++, value /= 10) {
        if (digit && digit == decimals) *--at = '.';
        *--at = (char)('0' + value % 10);
    }
    say(at);
    say(after);
}

static void say_quarters(uint32_t quarters) {
    say_number(fahrenheit ? (int)quarters * 45 + 3200 : (int)quarters * 25, 2, ",");
}

static void say_readings(void) {
    say_quarters(REG(ROASTER_JUNCTION));
    say("-1,"); /* there is no second probe, and this is Artisan's mark for no reading */
    if (REG(ROASTER_STATUS) & SOC_ROASTER_STATUS_KNOWN)
        say_quarters(REG(ROASTER_READING));
    else
        say("-1,");
    if (four_channels) {
        say_number((int)REG(ROASTER_FAULT), 0, ",");
        say_number(REG(ROASTER_STATUS) & SOC_ROASTER_STATUS_ARMED, 0, ",");
    }
    say_number((int)(REG(ROASTER_HEATING) * 100 + FULL_HEAT / 2) / FULL_HEAT, 0, ",");
    say_number((int)REG(ROASTER_BLOWING), 0, ",");
    int target = (int)REG(ROASTER_TARGET);
    int tenths = (target * (fahrenheit ? 18 : 10) + TARGET_PER_C / 2) / TARGET_PER_C;
    say_number(tenths + (fahrenheit && target ? 320 : 0), 1, "\r\n");
}

static void say_status(void) {
    static const char *const faults[] = FAULT_NAMES;
    static const char *const stages[] = {"idle", "manual", "following", "preheating", "roasting", "cooling"};
    uint32_t fault = REG(ROASTER_FAULT), armed = REG(ROASTER_STATUS) & SOC_ROASTER_STATUS_ARMED;
    say(fault ? "# fault: " : armed ? "# armed: " : "# disarmed: ");
    say(fault ? faults[fault] : stages[stage]);
    say(half_loaded ? "; the controller is half loaded\r\n" : "\r\n");
}

static int set_target(const char *word) {
    int value = hundredths(word);
    if (value == BAD) return 0;
    if (fahrenheit) value = value > 3200 ? ((value - 3200) * 5 + 4) / 9 : 0;
    if (value > HOTTEST_C * 100) return 0;
    roast_target((value * TARGET_PER_C + 50) / 100);
    return 1;
}

static int obey_pid(char **words, int count) {
    if (count == 2 && is(words[1], "ON")) return roast_follow(), 1;
    if (count == 3 && is(words[1], "SV")) return set_target(words[2]);
    if (count == 4 && is(words[1], "LIMIT") && percent(words[3]) != BAD)
        return roast_ceiling(heat_of(percent(words[3]))), 1;
    /* The controller was trained, and takes no gains. */
    return is(words[1], "T") || is(words[1], "T_POM") || is(words[1], "CHAN") || is(words[1], "CT");
}

static int obey(char **words, int count) {
    const char *name = words[0], *value = words[1];
    if (count == 1 && is(name, "READ")) return say_readings(), 1;
    if (count == 1 && is(name, "STATUS")) return say_status(), 1;
    if (is(name, "PID")) return obey_pid(words, count);
    if (is(name, "FILT")) return say("# OK\r\n"), 1;
    if (count != 2) return 0;
    if (is(name, "UNITS") && (is(value, "C") || is(value, "F"))) {
        fahrenheit = is(value, "F");
        return say("# OK\r\n"), 1;
    }
    if (is(name, "CHAN") && hundredths(value) != BAD) {
        four_channels = hundredths(value) % 10000 != 0;
        return say("# Active channels set to "), say(value), say("\r\n"), 1;
    }
    int share = percent(value);
    if (share == BAD) return 0;
    if (is(name, "OT1")) return roast_manual(heat_of(share)), 1;
    if (is(name, "OT2") || is(name, "IO3") || is(name, "DCFAN"))
        return roast_fan((share + 50) / 100), 1;
    return 0;
}

/* A stop counts with noise on either side of it, or run into the command before. */
static int stops(const char *name, const char *value) {
    return (ends_in(name, "PID") && is(value, "OFF")) || (ends_in(name, "OT1") && !percent(value));
}

static int end_line(void) {
    char *words[LINE_BYTES / 2];
    int count = 0;
    line[length] = 0;
    words[1] = line + length;
    for (int at = 0; at < length; at++)
        if (line[at] && !(at && line[at - 1])) words[count++] = line + at;
    if (count >= 2 && stops(words[count - 2], words[count - 1])) return roast_stop(), 1;
    return !spoilt && count && count <= MAX_WORDS && obey(words, count);
}

int tc4_feed(uint8_t byte) {
    if (byte < ' ' || byte > '~') {
        spoilt |= byte != '\n' && byte != '\r'; /* what came before noise, and not what follows */
        int valid = end_line();
        length = spoilt = 0;
        return valid;
    }
    if (length == LINE_BYTES) { /* too long for a command, but it may end in a stop */
        for (length = 0; length < TAIL_BYTES; length++)
            line[length] = line[LINE_BYTES - TAIL_BYTES + length];
        spoilt = 1;
    }
    int separates = byte == ';' || byte == ',' || byte == ' ' || byte == '=';
    line[length++] = (char)(separates ? 0 : byte >= 'a' && byte <= 'z' ? byte - 'a' + 'A' : byte);
    return 0;
}
