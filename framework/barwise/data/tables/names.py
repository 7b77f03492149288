"""What vendors call their columns."""

import re
import unicodedata

# By role, with the better name first. Headers are compared as `plain` spells them.
_NAMES = {
    "time": "datetime date dates datum fecha data tradedate tradingday timestamp time gmttime"
    " localtime opentime windowstart tsevent unix epoch zeit uhrzeit day month 日期",
    "symbol": "permno symbol ticker tic tscode code instrument asset pair stock name 股票代码",
    "open": "open openprice opening openingprice pxopen first erster eroffn eroffnung"
    " eroffnungskurs ouverture ouv apertura abertura openprc 开盘价 开盘",
    "high": "high highprice highest highestprice pxhigh hoch haut plushaut maximo maxima massimo"
    " max askhi 最高价 最高",
    "low": "low lowprice lowest lowestprice pxlow tief bas plusbas minimo minima min bidlo"
    " 最低价 最低",
    "close": "close closelast closeprice closing closingprice pxlast settle settlement last"
    " lastprice price schlusskurs schluss zuletzt kurs cloture dernier cierre ultimo fechamento"
    " nav value 收盘价 收盘",
    "volume": "volume vol pxvolume totalvolume sharestraded stuecke stucke volumen tickvol"
    " tickvolume tottrdqty ttltrdqnty turnovervol 成交量",
    "money_volume": "dollarvolume quotevolume quoteassetvolume valuetraded tradedvalue",
    "adj_close": "adjclose adjustedclose closeadj closeadjusted adjcloseprice adjustedcloseprice"
    " adjusted adjprice adjustedprice",
    "raw_close": "closeunadj unadjclose unadjustedclose closeunadjusted rawclose",
    "adj_factor": "adjfactor adjustmentfactor adjustfactor accumadjfactor cfacpr ajexdi",
    "prev_close": "preclose precloseprice prevclose previousclose 前收盘",
    "total_return": "ret dlyret totalreturn",
    "dividend": "dividend dividends exdividend divcash dividendamount cashdividend div",
    "split": "split splits stocksplits stocksplit splitratio splitfactor splitcoefficient",
    "roll_gap": "rollgap",
}
ROLES = {role: names.split() for role, names in _NAMES.items()}
ROLE_OF = {name: role for role, names in ROLES.items() for name in names}

# These were known at the time, so a strategy may read them as well.
ALSO_EXTRA = ("money_volume", "raw_close", "prev_close", "total_return")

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
    header = unicodedata.normalize("NFKD", header).lower()
    return re.sub(r"[^a-z0-9]", "", header) or re.sub(r"[\W_]", "", header)


def role_of(header: str) -> str | None:
    return ROLE_OF.get(plain(header))


def find_column(headers: list[str], names: list[str]) -> int | None:
    """The column that has the earliest of `names`."""
    spelled = [plain(header) for header in headers]
    return next((spelled.index(name) for name in names if name in spelled), None)
