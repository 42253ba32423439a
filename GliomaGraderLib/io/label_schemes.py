"""What label values and segment names mean."""

import re
import unicodedata

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.vocabulary import Role

_CORE = Role.NON_ENHANCING
_OEDEMA = Role.OEDEMA
_ENHANCING = Role.ENHANCING
SCHEMES: dict[str, dict[int, Role]] = {
    "brats2013": {1: _CORE, 2: _OEDEMA, 3: _CORE, 4: _ENHANCING},
    "brats2021": {1: _CORE, 2: _OEDEMA, 4: _ENHANCING},
    "brats2023": {1: _CORE, 2: _OEDEMA, 3: _ENHANCING},
    "decathlon": {1: _OEDEMA, 2: _CORE, 3: _ENHANCING},
}

_ENHANCES = r"(enhanc|anreicher|aufnehm|rehauss|realc|realz|captan|contrast|kontrast)"
_WITHOUT = r"(non|no|not|un|without|pre|nicht|ohne|kein\w*|sans|sin|sem|nao|senza)"
# In order: the first that matches decides. English, German, French, Spanish, Italian, Portuguese.
# Never tumour, whatever else the name says: "enhancing vessel", "tumour bed", "non-tumour".
_NOT_TUMOUR = (
    r"hot ?spot|cavity|resect|vessel|biops|\b(bed|[cp]tv|oar|prv)\b|artefa|artifa"
    r"|\b(non|no|not|kein\w*) ?(tumo|lesion)|background|hintergrund|plexus|arachnoid|pineal"
    r"|\b(veins?|arter\w+|sinus\w*|dura|falx)\b|gefa|pituitar|hypophys|infar[ck]t|stroke"
    r"|^whole (brain|head)|^brain mask"
)
# Not tumour unless the name says so too, as in "brainstem glioma".
_ANATOMY = (
    r"brain|hirn|cerve|cerebr|cerebel|encefal|ventri[ck]|\bcsf\b|liquor|skull|schadel|crane"
    r"|cranio|\b(bone|knochen|skin|scalp|head|body|external|air|fat|gm|wm|eyes?|lens)\b|orbit"
    r"|gr[ae]y matter|cort[ei]|hemisph|lobe|thalam|caudat|putamen|pallid|hippocamp|amygdal"
    r"|nucle(us|i)|callos|\b(pons|tract)|nerv|optic|chiasm|cochle|spinal|h[ae]+mor|h[ae]+mato|blood"
    r"|calcif|scar|healthy"
)
_NAMES = (
    (Role.REFERENCE, r"nawm|white matter|referen|contralat|\bnormal"),
    (Role.OTHER, _NOT_TUMOUR),
    (Role.OEDEMA, r"edem|odem|flair|peritum|^(ed|snfh)$"),
    (_CORE, rf"\b{_WITHOUT} ?((km|gd|prise de) ?)?{_ENHANCES}"),
    (_CORE, r"ne[ck]ro|[cz]yst|^(ncr|net|netc|ncr net)$"),
    (Role.ENHANCING, rf"{_ENHANCES}|^(et|ce|cet)$"),
    (_CORE, r"\bcore|tumou?r ?(core|kern)|^(kern|tc)$"),
    (Role.TUMOUR, r"tumo|tumeur|glio|lesion|lasion|neoplas|astrocyt|\b(gtv|mass|gbm)\b"),
    (Role.OTHER, _ANATOMY),
    (Role.TUMOUR, r"^(wt|whole|roi)\b"),
)


def role_from_segment_name(name: str) -> Role | None:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    text = " ".join(re.findall("[a-z]+", plain))
    return next((role for role, pattern in _NAMES if re.search(pattern, text)), None)


def parse_scheme(text: str) -> dict[int, Role]:
    """A scheme's name, or pairs such as `enhancing=3,oedema=2`."""
    if (name := re.sub(r"[\s_-]", "", text.lower())) in SCHEMES:
        return SCHEMES[name]
    scheme: dict[int, Role] = {}
    for pair in re.split("[,;]", text):
        key, _, value = (part.strip() for part in pair.partition("="))
        role = Role.OTHER if key.lower() == "other" else role_from_segment_name(key)
        if role is None or not value.isdecimal() or int(value) in (0, *scheme):
            raise InputError(
                f"The labels '{text}' must be one of {', '.join(SCHEMES)}, or give each value "
                "once as in enhancing=3,oedema=2,core=1 (also tumour, reference, other)."
            )
        scheme[int(value)] = role
    return scheme


def guess_scheme(values: set[int]) -> str | None:
    if 4 in values and values <= {1, 2, 4}:
        return "brats2021"
    return "brats2023" if values == {1, 2, 3} else None
