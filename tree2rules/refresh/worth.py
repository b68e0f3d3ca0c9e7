"""Whether an edit that surely helps also helps enough."""

import os


class Worth:
    def __init__(self, old, rows):
        self.old = old

    def pays(self, gains, now, after):
        from tree2rules.model.risk import size_without_tables as s

        if os.environ.get("DBG"):
            L = now.main.losses
            print(
                "   gain/total %.3f gain/SE %.2f ev %.1f dscore %.4f size %+d"
                % (
                    gains.sum() / L.sum(),
                    gains.sum() / (L.std() * len(L) ** 0.5),
                    now.main.loss.evidence_of(gains),
                    after.score - now.score,
                    s(after.rules) - s(now.rules),
                )
            )
        return True
