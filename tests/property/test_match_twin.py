"""The twin of MATCH_RECOGNIZE must try the ways through a pattern in the order in which Perl does."""

import random
import shutil
import subprocess
from itertools import permutations

import pytest
from match_twin import Group, Repeat, TooLarge, ways
from random_match import random_pattern

LETTERS = {"A": "ab", "B": "bc", "C": "a", "D": "abc"}
# For each line of a regular expression and a text, prints all ways to match by failing after each.
PERL = r"""
use re 'eval';
while (<STDIN>) {
    my ($pattern, $text) = split;
    our ($way, @ways) = ('');
    $text =~ /\A()(?:$pattern)(?{ push @ways, "<$way>" })(*FAIL)/;
    print "@ways\n";
}
"""


def regex(node):
    match node:
        case "^" | "$":
            return f"(?:{node})"
        case str():
            return f"[{LETTERS[node]}](?{{local$way=$way.'{node}'}})"
        case Repeat(body, least, most, greedy):
            # The empty back-reference keeps Perl from simplifying the loop, and from remembering most dead ends.
            return f"(?:\\g1{regex(body)}){{{least},{most or ''}}}{'' if greedy else '?'}"
        case Group("alternation", parts):
            return f"(?:{'|'.join(map(regex, parts))})"
        case Group("permutation", parts):
            return f"(?:{'|'.join(map(''.join, permutations(map(regex, parts))))})"
    return f"(?:{''.join(map(regex, node.parts))})"


def twin_ways(pattern, text):
    steps = iter(range(2000))

    def tick():
        if next(steps, None) is None:
            raise TooLarge

    def takes(variables):
        return len(variables) <= len(text) and text[len(variables) - 1] in LETTERS[variables[-1]]

    found = ways(pattern, takes, lambda anchor, count: count == (0 if anchor == "^" else len(text)), tick)
    return [f"<{''.join(variables)}>" for variables, _ in found]


@pytest.mark.skipif(not shutil.which("perl"), reason="needs perl")
def test_order_of_preference():
    rng, lines, ours = random.Random(1), [], []
    while len(lines) < 500:
        pattern, text = random_pattern(rng, list(LETTERS), 3), "".join(rng.choices("abc", k=rng.randint(1, 6)))
        try:
            ours.append(twin_ways(pattern, text))
        except TooLarge:
            continue
        lines.append(f"{regex(pattern)} {text}\n")
    command = ["perl", "-e", PERL]
    theirs = subprocess.run(command, input="".join(lines), capture_output=True, text=True, check=True).stdout
    for line, our, their in zip(lines, ours, theirs.splitlines(), strict=True):
        assert list(dict.fromkeys(our)) == list(dict.fromkeys(their.split())), line
    assert sum(len(set(found)) > 1 for found in ours) > len(ours) // 5, "too few patterns have a choice"
