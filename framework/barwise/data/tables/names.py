"""What vendors call their columns."""

import re
import unicodedata

# By role, with the better name first. Headers are compared as `plain` spells them.
_NAMES = {
    "time": "datetime date dates datum fecha data tradedate tradingday timestamp time gmttime"
    " localtime opentime windowstart tsevent unix epoch zeit uhrzeit day month",
    "symbol": "symbol ticker tic permno tscode code instrument asset pair stock name",
    "open": "open openprice opening openingprice pxopen first erster eroffn eroffnung"
    " eroffnungskurs ouverture ouv apertura abertura",
    "high": "high highprice pxhigh hoch haut plushaut maximo maxima massimo max",
    "low": "low lowprice pxlow tief bas plusbas minimo minima min",
    "close": "close closelast closeprice closing closingprice pxlast settle settlement last"
    " lastprice price schlusskurs schluss zuletzt kurs cloture dernier cierre ultimo fechamento"
    " nav value",
    "volume": "volume vol pxvolume totalvolume sharestraded stuecke stucke volumen tickvol"
    " tickvolume tottrdqty ttltrdqnty",
    "adj_close": "adjclose adjustedclose closeadj closeadjusted adjcloseprice adjustedcloseprice"
    " adjusted adjprice adjustedprice",
    "dividend": "dividend dividends exdividend divcash dividendamount cashdividend div",
    "split": "split splits stocksplits stocksplit splitratio splitfactor splitcoefficient",
    "roll_gap": "rollgap",
}
ROLES = {role: names.split() for role, names in _NAMES.items()}
ROLE_OF = {name: role for role, names in ROLES.items() for name in names}

# In these columns of CRSP's, a minus only marks a quote on a day with no trade.
UNSIGNED = ("prc", "openprc", "askhi", "bidlo")

MEMBERSHIP_ROLES = {
    "symbol": ROLES["symbol"],
    "start": ["start", "startdate", "from", "added", "dateadded", "entered"],
    "end": ["end", "enddate", "to", "removed", "dateremoved", "left"],
}


def plain(header: str) -> str:
    """A header without case, accents, punctuation, a leading number or a unit in brackets."""
    header = re.sub(r"^\d\. |(?<=\w) ?[(\[](?!(?i:adj))[^()\[\]%]*[)\]]", "", header[:200])
    header = header.replace("%", "pct")  # a dividend in percent is a yield
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", header).lower())


def role_of(header: str) -> str | None:
    return ROLE_OF.get(plain(header))


def find_column(headers: list[str], names: list[str]) -> int | None:
    """The column that has the earliest of `names`."""
    spelled = [plain(header) for header in headers]
    return next((spelled.index(name) for name in names if name in spelled), None)
