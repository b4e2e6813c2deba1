"""Cut work into blocks, by how many numbers a piece may hold at once."""

import math

# A piece that is read several times should stay in the processor's caches.
TINY_BLOCK, SMALL_BLOCK, CACHE_BLOCK, LARGE_BLOCK = 2**16, 2**17, 2**18, 2**19
# Any other batched work is cut only to bound memory.
BLOCK_SIZE = 2**20
# A single pass that keeps nothing, or one copy of the data's spare columns.
HUGE_BLOCK = 2**23
# All of one worker's arrays: 70 MB.
SCRATCH = 8_750_000
# Past this, workers share one batch of wide folds by its columns, and so its memory.
LARGE_ROOT = 2**21
# With fewer vectors in a product, reading the matrix takes longer than the arithmetic.
MIN_VECTORS = 40


def blocks(count: int, size_each: int, budget: int = BLOCK_SIZE) -> list[slice]:
    """Cut ``range(count)`` into even slices whose items fit the budget together."""
    most = max(1, budget // max(1, size_each))
    step = max(1, math.ceil(count / max(1, math.ceil(count / most))))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]
