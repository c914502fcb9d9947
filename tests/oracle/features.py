"""The parts of SQL that the random tests use. TAILRACE_WITHOUT=full_join,recursion leaves some out."""

import os
import random

FEATURES = set(
    """
    upsert insert_select truncate transaction failure index drop view_on_view late_view one_off restart
    join outer_join full_join using lateral values unnest generate_series
    subquery exists in any_all correlation deep_correlation subquery_in_on
    cte distinct distinct_on set_operation limit recursion correlated_recursion
    group_by grouping_sets ordered_aggregate statistics over top_n rows_frame range_frame groups_frame exclude
    interval_join one_sided window_join asof time_over window_top_n first_last time_order union nesting
    present keep_state
    """.split()
)
WITHOUT = set(os.environ.get("TAILRACE_WITHOUT", "").replace(",", " ").split())
assert WITHOUT <= FEATURES, f"TAILRACE_WITHOUT has {sorted(WITHOUT - FEATURES)}; it takes {sorted(FEATURES)}"


def enabled(feature):
    assert feature is None or feature in FEATURES, feature
    return feature not in WITHOUT


class Dice(random.Random):
    def chance(self, probability, feature=None):
        return self.random() < probability and enabled(feature)

    def pick(self, *options):
        """Each option is (weight, choice), or (weight, choice, the feature that it needs)."""
        allowed = [option for option in options if all(map(enabled, option[2:]))]
        return self.choices([option[1] for option in allowed], [option[0] for option in allowed])[0]

    def some(self, items, least, most):
        return self.sample(items, min(len(items), self.randint(least, most)))
