"""Monte-Carlo tree search against the outcome model, for many games in step."""

from dataclasses import dataclass

import numpy as np

from anfis_fpga.model import Floats, Ints
from anfis_fpga.sim.plan.process import Flags, Process, States
from anfis_fpga.train.plan import network
from anfis_fpga.train.plan.outcome import Outcome

# Standard deviations that a suggestion adds to the expected score. Many, because the peak is found
# from cups on its slopes: those at the top all score alike.
OPTIMISM = 5.0
DEAD_END = -6.0  # the value of a recipe that the limits do not let finish
_EXPLORATION = 1.5
# The share of the prior that is spread evenly. With few simulations a move, visits follow the
# prior, and the policy that learns from them would confirm its own first guesses.
_PRIOR_FLOOR = 0.8
_STRAY = 0.7  # the chance of each further random move before a game
_NONE = 0  # the node that stands for an action that is not allowed


def worth(outcome: Outcome, states: States, optimism: Floats | float) -> Floats:
    """The outcome o of recipes: the expected score, plus ``optimism`` standard deviations."""
    mean, deviation = outcome.standard(states)
    return np.where(states["done"], mean + optimism * deviation, DEAD_END)


def openings(process: Process, states: States, rng: np.random.Generator) -> States:
    """Random first moves, or games would never find what the network wrongly avoids."""
    going = np.arange(len(states))
    while (going := going[rng.random(len(going)) < _STRAY]).size:
        rows, _, after = process.branches(states[going])
        order = rng.permutation(np.flatnonzero(after["done"] == 0))
        rows, first = np.unique(rows[order], return_index=True)
        going = going[rows]
        states[going] = after[order[first]]
    return states


@dataclass(frozen=True)
class Games:
    """The end of each game and, for each move made: its game, state and search probabilities."""

    ends: States
    outcomes: Floats
    game: Ints
    states: States
    probabilities: Floats


class Forest:
    """A tree for each of ``starts``. With no ``weights``, priors are even and values rolled out."""

    def __init__(
        self,
        outcome: Outcome,
        weights: network.Weights | None,
        starts: States,
        optimism: Floats,
        rng: np.random.Generator,
        simulations: int,
    ) -> None:
        self._outcome, self._process, self._weights = outcome, outcome.process, weights
        self._optimism, self._rng, self._simulations = optimism, rng, simulations
        actions = len(self._process.actions)
        most = 1 + len(starts) * (1 + self._process.longest * (simulations + 1) * actions)
        self._states = np.zeros(most, starts.dtype)
        self._children = np.zeros((most, actions), np.int64)
        self._logits = np.zeros((most, actions), np.float32)
        self._prior, self._total, self._visits = np.zeros((3, most))
        self._opened = np.zeros(most, bool)
        self._size = 1
        self._roots = self._add(starts, np.arange(len(starts)))

    def _add(self, states: States, games: Ints) -> Ints:
        """New nodes, each with its first value."""
        nodes = np.arange(self._size, self._size + len(states))
        self._size += len(states)
        self._states.put(nodes, states)
        optimism, done = self._optimism[games], states["done"] > 0
        self._opened[nodes] = done
        if self._weights is None:
            values = worth(self._outcome, self._process.wander(states, self._rng), optimism)
        else:
            seen = network.inputs(self._process, states, optimism)
            self._logits[nodes], values = network.forward(self._weights, seen)
            if done.any():
                values[done] = worth(self._outcome, states.compress(done), optimism[done])
        self._total[nodes] = values
        return nodes

    def _mean(self, nodes: Ints) -> Floats:
        return self._total[nodes] / (1 + self._visits[nodes])

    def _open(self, nodes: Ints, games: Ints) -> Floats:
        """Add and value all children at once, which costs no more than one. Gives the best."""
        rows, actions, states = self._process.branches(self._states.take(nodes))
        children = self._add(states, games[rows])
        self._children[nodes[rows], actions], self._opened[nodes] = children, True
        odds = np.exp(self._logits[nodes[rows], actions].clip(-30, 30))
        prior, even = odds / np.bincount(rows, odds)[rows], 1 / np.bincount(rows)[rows]
        self._prior[children] = prior + _PRIOR_FLOOR * (even - prior)
        best = np.full(len(nodes), -np.inf)
        np.maximum.at(best, rows, self._total[children])
        stuck = np.isinf(best)
        best[stuck] = DEAD_END
        self._total[nodes[stuck]] = DEAD_END * (1 + self._visits[nodes[stuck]])
        return best

    def _select(self, nodes: Ints) -> Ints:
        """The child with few visits, a high prior and a high mean value; _NONE at a leaf."""
        children = self._children[nodes]
        real, mean = children != _NONE, self._mean(children)
        low = mean.min(1, where=real, initial=1e9, keepdims=True)
        high = mean.max(1, where=real, initial=-1e9, keepdims=True)
        # Siblings set the scale, as near the best recipe their values differ by little.
        quality = (mean - low) / np.maximum(high - low, 1e-6)
        urge = self._prior[children] / (1 + self._visits[children])
        score = quality + _EXPLORATION * np.sqrt(1 + self._visits[nodes, None]) * urge
        return children[np.arange(len(nodes)), np.where(real, score, -np.inf).argmax(1)]

    def _simulate(self, games: Ints) -> None:
        leaves = self._roots[games]
        rows, nodes = np.arange(len(games)), leaves.copy()
        path = []
        while rows.size:
            path.append((rows, nodes))
            leaves[rows] = nodes
            nodes = self._select(nodes)
            rows, nodes = rows[nodes != _NONE], nodes[nodes != _NONE]
        values = self._mean(leaves)
        if (new := ~self._opened[leaves]).any():
            values[new] = self._open(leaves[new], games[new])
        for rows, nodes in path:
            self._total[nodes] += values[rows]
            self._visits[nodes] += 1

    def play(self, greedy: Flags) -> Games:
        """Search and move to the end: by the most root visits, or else in proportion to them."""
        games, moves = np.arange(len(self._roots)), []
        while games.size:
            for _ in range(self._simulations + 1):
                self._simulate(games)
            games = games[self._children[self._roots[games]].any(1)]
            children = self._children[self._roots[games]]
            visits = self._visits[children]
            probabilities = visits / visits.sum(1, keepdims=True)
            moves.append((games, self._states.take(self._roots[games]), probabilities))
            drawn = probabilities / self._rng.exponential(size=visits.shape)
            most = np.where(visits == visits.max(1, keepdims=True), self._mean(children), -np.inf)
            actions = np.where(greedy[games, None], most, drawn).argmax(1)
            self._roots[games] = children[np.arange(len(games)), actions]
            games = games[self._states["done"][self._roots[games]] == 0]
        ends = self._states.take(self._roots)
        outcomes = worth(self._outcome, ends, self._optimism)
        return Games(ends, outcomes, *map(np.concatenate, zip(*moves, strict=True)))


def search(
    outcome: Outcome,
    weights: network.Weights | None,
    stock: Floats,
    optimism: float,
    rng: np.random.Generator,
    *,
    games: int = 96,
    simulations: int = 6,
) -> States:
    """The ends of one greedy game and of proportional ones from `openings`, the best first."""
    starts = outcome.process.start([stock] * games)
    starts[1:] = openings(outcome.process, starts[1:], rng)
    forest = Forest(outcome, weights, starts, np.full(games, optimism), rng, simulations)
    played = forest.play(np.arange(games) == 0)
    ends = played.ends[np.argsort(-played.outcomes, kind="stable")]
    return ends[ends["done"] > 0]
