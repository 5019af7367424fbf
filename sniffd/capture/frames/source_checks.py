"""What only many frames from one capture or adapter can show: whether its FCS holds, and where it cuts."""

from collections.abc import Hashable

_MAX_FCS_EVIDENCE, _WEIGHT_OF_RIGHT = 1000, 20
_MAX_CUT_EVIDENCE, _WEIGHT_OF_CUT, _ENOUGH_CUT_EVIDENCE = 200, 4, 12


class SourceChecks:
    def __init__(self) -> None:
        self._fcs_evidence: dict[Hashable, int] = {}
        self._cut_length = self._cut_evidence = 0

    def fcs_passes(self, right: bool, kind: Hashable) -> bool:
        """A wrong FCS means damage while one in twenty frames of that kind has a right one.

        Asking for more would take a source whose frames are mostly corrupt for an anonymised one. Each kind
        is judged alone, since an anonymiser may rewrite only some, and a file may mix two adapters.
        """
        evidence = self._fcs_evidence.get(kind, 0)
        if right:
            self._fcs_evidence[kind] = min(evidence + _WEIGHT_OF_RIGHT, _MAX_FCS_EVIDENCE)
        elif evidence > -_WEIGHT_OF_RIGHT:
            self._fcs_evidence[kind] = evidence - 1
        return right or evidence <= 0

    def note_length(self, length: int, ends_inside_element: bool) -> None:
        """Takes each probe request that is stored as whole."""
        if ends_inside_element and (length == self._cut_length or not self._cut_evidence):
            self._cut_length = length
            self._cut_evidence = min(self._cut_evidence + _WEIGHT_OF_CUT, _MAX_CUT_EVIDENCE)
        elif self._cut_evidence and (ends_inside_element or length >= self._cut_length):
            weight = _WEIGHT_OF_CUT if length > self._cut_length else 1
            self._cut_evidence = max(self._cut_evidence - weight, 0)

    def cuts_at(self, length: int) -> bool:
        """Some sources, such as the ESP8266, keep only so many bytes of a frame and do not say so.

        That shows when over a fifth of the probe requests of that length end inside an element, and
        hardly any is longer.
        """
        return length == self._cut_length and self._cut_evidence >= _ENOUGH_CUT_EVIDENCE
