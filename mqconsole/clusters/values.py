from decimal import Decimal, InvalidOperation


def same_value(wanted: str, read: str | None) -> bool:
    """Brokers write a value their own way: TRUE as true, 0.50 as 0.5, a list without its spaces."""
    try:
        return Decimal(wanted) == Decimal(read or "")
    except InvalidOperation:
        return "".join(wanted.lower().split()) == "".join((read or "").lower().split())
