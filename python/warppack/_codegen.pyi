from collections.abc import Sequence

class Function:
    symbol: str
    source: str
    shared_bytes: int
    global_bytes: int
    shared_alignment: int
    global_alignment: int
    input_alignment: int
    output_alignment: int
    @property
    def max_compressed_bytes(self) -> int: ...
    def __init__(self) -> None: ...
    def describe(
        self,
        is_ans: bool,
        compresses: bool,
        dtype: str,
        sm: int,
        max_chunk_bytes: int | None,
        block: Sequence[int] | None,
        symbol: str | None,
        is_checked: bool,
        /,
    ) -> None: ...

def compile(source: str, sm: int, options: Sequence[str], /) -> bytes: ...
def link(parts: Sequence[bytes], sm: int, /) -> bytes: ...
