"""From a rule base to a PWM-ANFIS. No gradient is needed, so no torch."""
