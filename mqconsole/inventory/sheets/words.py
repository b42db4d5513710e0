"""What people write in headings and cells, in English and Chinese."""

import re
import unicodedata

_HEADINGS = {
    "cluster": "cluster, cluster name, 集群, 集群名, 集群名称, 所属集群, 叢集",
    "node": "node, node id, node name, broker, broker id, broker name, broker group, vm, "
    "节点, 节点ID, 节点名, 节点名称, 节点编号, Broker名称, Broker编号, 虚拟机, 節點",
    "address": "address, node address, broker address, ip, ip address, node ip, broker ip, vm ip, "
    "地址, IP地址, 节点地址, 节点IP, Broker地址, 虚拟机IP",
    "kind": "kind, type, node kind, node type, machine type, 类型, 节点类型, 机器类型, 主机类型, 部署方式, 類型",
    "host": "host, host name, physical host, physical machine, machine, hypervisor, "
    "宿主机, 宿主机名, 宿主机名称, 宿主机IP, 所在宿主机, 物理机, 物理机名称, 物理机IP, 所在物理机, 物理主机, "
    "主机, 主机名, 主机名称, 宿主機",
    "rack": "rack, rack name, rack id, cabinet, 机架, 机架号, 机架编号, 机柜, 机柜号, 机柜编号, 所在机柜, 機架, 機櫃",
    "datacenter": "datacenter, data centre, dc, idc, site, 数据中心, 机房, 机房名称, 所在机房, 所属机房, 機房",
    "region": "region, region name, 区域, 区域名称, 所属区域, 區域",
    "notes": "notes, note, comment, comments, remark, remarks, description, 备注, 说明, 描述, 備註",
}
_KINDS = {
    "virtual": "virtual, virtual machine, vm, 虚拟机, 虚拟, 虚机, 云主机, 虛擬機",
    "physical": "physical, physical machine, bare metal, pm, 物理机, 物理, 实体机, 裸金属, 物理機",
}
_NOTHING = frozenset({"-", "--", "–", "—", "——", "/", "n/a", "none", "null", "unknown", "无", "未知", "暂无"})
# What a failed formula leaves in a cell.
FORMULA_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"})

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))
_REMARK = re.compile(r"\([^()]*\)")
_LONGEST_WORD = 100


def tidy(text: str) -> str:
    """Without what the eye does not see."""
    return text.translate(_INVISIBLE).replace("\r\n", "\n").replace("\r", "\n").strip()


def fold(name: str) -> str:
    """The same for names that differ only in letter case, in spacing or in the width of their characters."""
    return " ".join(unicodedata.normalize("NFKC", tidy(name)).casefold().split())


def _word(text: str) -> str:
    """Also without punctuation, or a remark in brackets."""
    return "".join(filter(str.isalnum, _REMARK.sub("", fold(text)))) if len(text) <= _LONGEST_WORD else ""


def _meanings(spellings: dict[str, str]) -> dict[str, str]:
    return {_word(word): meaning for meaning, words in spellings.items() for word in words.split(",")}


_COLUMN_OF, _KIND_OF = _meanings(_HEADINGS), _meanings(_KINDS)


def column_of(heading: str) -> str | None:
    return _COLUMN_OF.get(_word(heading))


def is_usual_for_notes(heading: str) -> bool:
    return _word(heading) in ("notes", "备注")


def kind_of(text: str) -> str | None:
    return _KIND_OF.get(_word(text))


def means_nothing(text: str) -> bool:
    return fold(text) in _NOTHING


def _is_special(text: str) -> bool:
    bare = text.lstrip("'")
    return fold(bare).startswith(("=", "+", "-", "@")) or means_nothing(bare) or bare in FORMULA_ERRORS


def guard(text: str) -> str:
    """An apostrophe keeps text that a spreadsheet would run as a formula, or that an import would take for a word."""
    return f"'{text}" if _is_special(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_special(cell) else cell
