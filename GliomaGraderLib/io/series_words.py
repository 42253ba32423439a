"""Which series a name or a set of DICOM tags suggests."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

_PROBABILITY = r"probs?|probabilit\w+|prob(?:seg|map)|softmax"
_NOT_OURS = (
    "locali[sz]er|loc|scout|aahead|survey|calibration|screensave|mip|swi|swan|t2star|hemo"
    "|asl|cbf|cbv|dsc|perf|perfusion|tof|mra|fa|colfa|l[123]|eadc|exp|exponential|tensor|sub"
    "|subtraction|phase|bold|fmri|parenchyma|pd|pdw|enhancement|ph|real|imaginary|sbref|t[12] map"
    r"|field ?map\w*|fmap|b[01] ?(?:map\w*|field|shim)|phasediff|magnitude[12]"
    # What analysis tools write beside an image.
    r"|brainmask|pve(?:seg)?|mixeltype|\d?(?:inverse)?warp|xfm|jacobian|bias ?field"
    f"|template|atlas|{_PROBABILITY}"
)
_CONTRAST = (
    r"c|ce|gd|gad|gado|gadolinium|km|post|postgd|postcontrast|contrast|mdc|cm|plus"
    r"|pos|apres|contraste|contrasto|kontrast\w*|gadolini?o|injecte|inj"
)
_DERIVED = "bias|mpr|reformat|rfmt|n4|nd|derived|trace|tracew|aligned"
_WITHOUT = "no|non|without|wo|ohne|sans|sin|sem|senza|avant"
_MASK = r"mask|seg|segm|segmentation|dseg|labels?|roi|tumou?r ?mask|mask ?tumou?r|glistr ?boost"
_NOT_TUMOUR = "brain|parenchyma|head|skull|csf|wm|gm|tissues?|ventricles?|aparc"
# The space that an image was registered to, as in T2_regtoFLAIR, flair_to_t1 or space-T1w.
_TARGET = re.compile(
    r"(?i)(?:(?<![a-z0-9])(?:to|in|onto|space)|(?:reg|registered|coreg|aligned|warped)"
    r"[\W_]?(?:to|2)|(?<=flair)(?:2|to)|(?<=t[12])(?:to)|(?<=adc)(?:2|to))"
    r"[\W_]?(?:t[12](?:ce|c|gd|w|n|f)?|flair|dwi|adc|b0|mni\d*|atlas|template)(?![a-z0-9])"
)
# T2 weighting needs a long echo and repetition time, T1 weighting short ones or an inversion.
_T2_ECHO_FROM_MS = 70
_T2_REPETITION_FROM_MS = 2000
_T1_ECHO_BELOW_MS = 30
_T1_REPETITION_BELOW_MS = 1000
_T1_INVERSION_MS = (300, 1500)  # a shorter one suppresses fat
_FLAIR_INVERSION_MS = (1500, 3000)  # around where fluid gives no signal
_SHELL_STEP = 25.0  # s/mm²


def words(name: str) -> str:
    """Plain lower-case words between single spaces, with T1 and T2 set apart from the rest."""
    letters = unicodedata.normalize("NFKD", name)
    text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    text = re.sub(r"(?i)t2\s*\*", " t2star ", _TARGET.sub(" reg ", text).replace("+", " plus "))
    text = re.sub(r"(?i)(pre|post?)[\W_]?op|(?<![a-z])(sub|ses)-[a-z0-9]+", " ", text)
    text = re.sub(r"^c[1-6](?=[Tt][12])", "probability ", text)  # SPM's tissue classes
    text = re.sub(r"(?i)(?<![a-z0-9])ct1(?![a-z0-9])", " t1c ", text)
    text = re.sub(
        r"(?i)(?<![a-z0-9])(s|e|ax|sag|cor|3d|2d)?(t[12])(?!star|\d)(?:wi?)?", r" \2 ", text
    )
    return " " + " ".join(re.findall(r"[^\W_]+", text.casefold())) + " "


def says(name: str, alternatives: str) -> bool:
    return re.search(f" (?:{alternatives}) ", words(name)) is not None


def names_another_kind(name: str) -> bool:
    is_t1 = says(name, "t1") or (names_contrast(name) and says(name, "3d"))
    return says(name, _NOT_OURS) or (says(name, "gre") and not is_t1)


def names_contrast(name: str) -> bool:
    return says(name, _CONTRAST) and not names_pre_contrast(name)


def names_a_copy(name: str) -> bool:
    return says(name, _DERIVED)


def names_nothing(name: str) -> bool:
    return not (kind_from_name(name) or names_another_kind(name) or says(name, _MASK))


def kind_from_name(name: str) -> str | None:
    if says(name, _MASK):
        is_other = says(name, _NOT_TUMOUR) and not says(name, "tumou?r|lesion|glioma")
        return None if is_other or says(name, _PROBABILITY) else "mask"
    if names_another_kind(name):
        return None
    if says(name, r"d?adc\w*|apparent diffusion"):
        return "adc"
    if says(name, r"dwi\w*|dti|diff|diffusion|tracew?|b ?\d{3,4}|b0"):
        return "dwi"
    if says(name, "dce|dyn|dynamic"):
        return "dynamic"
    if says(name, "t1|mprage|mp rage|f?spgr|bravo|gre|vibe"):
        return "t1c" if names_contrast(name) else "t1"
    if says(name, r"\w*flair\w*|fla|t2 f|dark ?fluid|tirm|da fl"):
        return "flair"
    return "t2" if says(name, "t2") else None


def kind_from_timing(repetition_ms: Any, echo_ms: Any, inversion_ms: Any) -> str | None:
    """From the values of DICOM tags, any of which may be empty."""
    if not repetition_ms or not echo_ms:
        return None
    inversion = float(inversion_ms or 0)
    if float(echo_ms) > _T2_ECHO_FROM_MS and float(repetition_ms) > _T2_REPETITION_FROM_MS:
        if not inversion_ms:
            return "t2"
        return "flair" if _FLAIR_INVERSION_MS[0] <= inversion <= _FLAIR_INVERSION_MS[1] else None
    prepared = _T1_INVERSION_MS[0] <= inversion < _T1_INVERSION_MS[1]
    saturated = float(repetition_ms) < _T1_REPETITION_BELOW_MS
    return "t1" if float(echo_ms) < _T1_ECHO_BELOW_MS and (saturated or prepared) else None


def shells(b_values: Iterable[float]) -> frozenset[float]:
    """The b-values that are meant, without a scanner's deviations from them."""
    return frozenset(_SHELL_STEP * round(b / _SHELL_STEP) for b in b_values if math.isfinite(b))


def b_from_name(name: str) -> float | None:
    found = re.findall(r"(?<= )(?:dwi)?b ?(\d{1,4})(?= )", words(name))
    return float(found[0]) if len(found) == 1 else None


def names_pre_contrast(name: str) -> bool:
    """Beside T1c, "native" is the scanner's space."""
    is_native = says(name, "nativ|native|nativo") and not says(name, "t1 (c|ce|gd)")
    return is_native or says(name, rf"pre|pre(gd|contrast)|t1 n|({_WITHOUT}) \w+")
