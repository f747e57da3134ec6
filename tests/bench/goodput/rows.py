"""The result that the work must give. Each row follows from the one before, so none can be lost or doubled unseen."""
import hashlib


def next_row(part: str, rank: int, rows: list[str]) -> str:
    digest = hashlib.sha256("".join(rows[-1:]).encode()).hexdigest()[:16]
    return f"{part} rank {rank} unit {len(rows) + 1} {digest}\n"


def whole_result(parts: int, ranks: int, units: int) -> list[str]:
    result = []
    for part in range(1, parts + 1):
        for rank in range(ranks):
            rows: list[str] = []
            for _ in range(units):
                rows.append(next_row(f"part{part}", rank, rows))
            result += rows
    return sorted(result)
