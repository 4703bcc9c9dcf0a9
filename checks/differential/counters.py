"""Random changes to counters."""

from .table import Column
from .values import value_of
from .writes import Writer

#: Deletes come only after this moment of an episode, and increments only before it. Cassandra does
#: not say what becomes of a counter that is changed after it was deleted.
DELETES_FROM = 2200


class CounterWriter(Writer):
    BATCHES = ("COUNTER BATCH",) * 8 + Writer.BATCHES

    def _single(self) -> str:
        if self._moment > DELETES_FROM:
            return self._delete_cells() if self.chance(0.6) else self._delete()
        return self._insert() if self.chance(0.01) else self._update()

    def _using(self, may_expire: bool = True) -> str:
        return self.random.choice([" USING TTL 100", " USING TIMESTAMP 1"]) * self.chance(0.01)

    def _assignment(self, column: Column) -> str:
        name, sign = column.name, self.random.choice("++-")
        amount = self.term(column.kind, value_of(column.kind, self.random))
        if self.chance(0.02):
            amount = self.draft.unset()
        if self.chance(0.005):
            return f"{name} = {amount}"
        return (
            f"{name} {sign}= {amount}" if self.chance(0.3) else f"{name} = {name} {sign} {amount}"
        )
