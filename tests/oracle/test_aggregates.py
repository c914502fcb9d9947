"""Aggregates give the values, types and error codes that PostgreSQL gives."""

import math

import pytest
from test_expressions import both, expand

# The groups: ordinary rows, all NULL, one row, a constant column, and NaN and infinities on either side.
ROWS = r"""(VALUES
  (1, 3, 1.5::float8, 2::float8, 'b', true, INTERVAL '1 month', TIMESTAMPTZ '2024-01-01 00:00Z'),
  (1, -7, 0.25, 9, 'a', false, '3 days', '2024-07-01 12:30:00.5Z'),
  (1, 3, 4, -1, '', true, '-90 minutes', NULL),
  (1, 14, 4, 3.5, 'a', NULL, '3 days 1 second', '2023-03-04 05:06:07Z'),
  (1, NULL, NULL, 8, NULL, true, NULL, '2024-01-01 00:00Z'),
  (1, 14, 1e6, NULL, 'é "x",', true, '1 year 7 hours', '2025-01-01 00:00Z'),
  (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (3, 2147483647, 7, 7, 'only', false, '1 day', '2000-01-01 00:00Z'),
  (4, 6, 2, 1, 'x', true, '1 day', NULL), (4, 12, 2, 5, 'y', true, '2 days', NULL),
  (5, -1, 'NaN', 1, 'x', false, NULL, NULL), (5, -4, 1, 2, 'x', false, NULL, NULL),
  (6, 0, 'Infinity', 3, 'p', true, NULL, NULL), (6, 1, 1, 3, 'q', false, NULL, NULL),
  (7, 0, 'Infinity', 1, 'p', true, NULL, NULL), (7, 1, '-Infinity', 2, 'q', NULL, NULL, NULL)
) AS t(g, i, x, y, s, b, span, moment)"""

EXACT = """
{{bool_and; bool_or; every}}({{b; DISTINCT b; i > 0; NULL}})
bit_{{and; or; xor}}({{i; DISTINCT i; i::bigint * 4000000; (i % 100)::smallint}})
{{min; max}}({{span; moment}})
{{min; max}}({{('{' || i || ',NULL}')::int[]; ('{' || g || ',' || i || '}')::text[]}})::text
mode() WITHIN GROUP (ORDER BY {{i; x; s; b; span; moment}} {{ASC; DESC}})
percentile_disc({{0; 0.2; 0.5; 0.61; 1}}) WITHIN GROUP (ORDER BY {{i; x; s; b; span; moment}} {{ASC; DESC}})
percentile_cont({{0; 0.25; 0.5; 0.9; 1; NULL::real}}) WITHIN GROUP (ORDER BY {{i; x; y::real; span}} {{ASC; DESC}})
percentile_{{cont; disc}}({{'{0.5, NULL, 0, 0.125}'; '{}'; NULL}}::float8[]) WITHIN GROUP (ORDER BY i)::text
percentile_cont(0.5) WITHIN GROUP (ORDER BY x) FILTER (WHERE s = 'a')
string_agg(s, {{','; NULL; ''; i::text}} ORDER BY {{i DESC, s; x NULLS FIRST, s DESC, i; s DESC NULLS LAST, i}})
string_agg({{s::bytea; DISTINCT s::bytea}}, '\\x0001' ORDER BY s::bytea)
string_agg(DISTINCT s, ', ' {{ ; ORDER BY s DESC}})
array_agg({{i; x; s; span; moment; i::decimal(14,2)}} ORDER BY y DESC, s)::text
array_agg(DISTINCT {{i; x; s}})::text
(array_agg(i ORDER BY i DESC) FILTER (WHERE b))::text
jsonb_agg({{i; x; s; b; span; moment; ('{' || i || '}')::int[]; i::text::jsonb}} ORDER BY y, s)
jsonb_agg(DISTINCT s)
jsonb_object_agg({{s; i; b; moment}}, {{x; moment}} ORDER BY y, s) FILTER (WHERE s <> '' AND b AND moment IS NOT NULL)
regr_count({{y; NULL}}, i)
"""

INEXACT = """
{{corr; covar_pop; covar_samp}}({{x, y; y, x; i, g; DISTINCT i, i}})
regr_{{avgx; avgy; sxx; syy; sxy; slope; intercept; r2}}({{x, y; y, x; y, i::decimal(12,2)}})
"""

REFUSED = """
{{bool_and; bit_or; corr; string_agg; jsonb_object_agg; sum}}({{s; i, s, i}})
{{sum; avg; bit_and}}(NULL)
{{bit_xor(x); stddev(span); covar_pop(s, x); string_agg(i, ','); array_agg(i, i); count(i, s); min(i, i)}}
percentile_cont({{1.5; -0.1; 'NaN'; 'half'; true; '{0.5, 2}'::float8[]; 0.5, 0.5}}) WITHIN GROUP (ORDER BY x)
percentile_cont(0.5) WITHIN GROUP (ORDER BY {{s; b; x, y}})
{{percentile_cont(0.5, x); percentile_disc(0.5, x); count() WITHIN GROUP (ORDER BY x)}}
{{array_agg(DISTINCT i ORDER BY x); percentile_disc(DISTINCT 0.5) WITHIN GROUP (ORDER BY x)}}
jsonb_object_agg({{s; '{1}'::int[]; '1'::jsonb}}, i)
"""


def close(ours, theirs):
    if isinstance(ours, str) or isinstance(theirs, str) or ours[0] != theirs[0]:
        return False
    return all(
        a == b or (None not in (a, b) and math.isclose(float(a), float(b), rel_tol=1e-12))
        for a, b in zip(ours[1], theirs[1], strict=True)
    )


@pytest.mark.parametrize(
    "lines, agree",
    [
        pytest.param(EXACT, lambda ours, theirs: ours == theirs and not isinstance(ours, str), id="exact"),
        pytest.param(INEXACT, close, id="inexact"),
        pytest.param(REFUSED, lambda ours, theirs: ours == theirs and isinstance(ours, str), id="refused"),
    ],
)
def test_aggregates(tailrace, postgres, lines, agree):
    calls = [call for line in lines.strip().splitlines() for call in expand(line)]
    queries = [f"SELECT {call} AS v FROM {ROWS} GROUP BY g ORDER BY g" for call in calls]
    results = both(tailrace, postgres, queries, "Europe/Berlin")
    wrong = [
        f"{call}: {ours}, but PostgreSQL has {theirs}"
        for call, (ours, theirs) in zip(calls, results, strict=True)
        if not agree(ours, theirs)
    ]
    assert not wrong, "\n".join(wrong)
