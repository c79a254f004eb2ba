"""Which numbers can be a payment card's, by their first digits, their length and their checksum."""

import re

_16_TO_19 = (16, 17, 18, 19)
# How each network's numbers begin, and their lengths. The usual length comes first.
_NETWORKS = [
    (re.compile(beginning), lengths)
    for beginning, lengths in [
        (r"4", (16, 13, 18, 19)),  # Visa
        (r"5[1-5]|222[1-9]|22[3-9]|2[3-6]|27[01]|2720", (16,)),  # Mastercard
        (r"3[47]", (15,)),  # American Express
        (r"30[0-5]|3095|3[689]", (14, 16, 19)),  # Diners Club
        (r"352[89]|35[3-8]", _16_TO_19),  # JCB
        (r"3088|3089|309|310[0-2]|311[2-9]|3120|315[89]|333[7-9]|334", (16,)),  # JCB's older ranges
        (r"5018|5020|5038|5893|6304|6759|676[1-3]", (16, 13, 14, 15, 17, 18, 19)),  # Maestro
        (r"50|5[6-9]|6|81", _16_TO_19),  # Discover, UnionPay, Elo, Verve and the rest of Maestro
        (r"220[0-4]", _16_TO_19),  # Mir
        (r"9704", (16, 19)),  # Napas
        (r"82|8600|9112|9417|9682|9792|9860", (16,)),  # RuPay, Uzcard, Belkart, Elcart, Mada, Troy and Humo
        (r"1", (15,)),  # UATP
    ]
]


def card_lengths(digits: str) -> tuple[int, ...]:
    """The lengths of the cards that begin as these digits do, with the usual one first."""
    return next((lengths for beginning, lengths in _NETWORKS if beginning.match(digits)), ())


def is_card(digits: str) -> bool:
    if len(digits) not in card_lengths(digits):
        return False
    values = [int(digit) for digit in reversed(digits)]  # The Luhn checksum counts from the right.
    return (sum(values[::2]) + sum(sum(divmod(2 * value, 10)) for value in values[1::2])) % 10 == 0
