"""Turns our objects into tagged dicts of arrays and built-in types, and back."""

from typing import Any

TAG = "__record__"

type Record = dict[str, Any]


class Section:
    """One part of a saved model: some attributes of an estimator, and the classes that they hold.

    Keys and tags are the format. In a list of keys, ``key`` alone fills the field of that name and
    ``key:field`` another one, so code may be renamed by editing the right-hand names.
    """

    def __init__(self, attributes: str, records: dict[str, tuple[type, str]]) -> None:
        self.attributes = _fields_by_key(attributes)
        self.records = {tag: (cls, _fields_by_key(keys)) for tag, (cls, keys) in records.items()}
        self._tags = {cls: tag for tag, (cls, _) in records.items()}

    def take_from(self, attributes: dict[str, Any]) -> Record:
        """Remove this section's attributes from an estimator's, and return them as plain data."""
        held = {key: name for key, name in self.attributes.items() if name in attributes}
        return {key: self.pack(attributes.pop(name)) for key, name in held.items()}

    def restore(self, saved: Record) -> dict[str, Any]:
        """Return the attributes that `take_from` removed."""
        return {self.attributes[key]: self.unpack(value) for key, value in saved.items()}

    def pack(self, value: Any) -> Any:
        """Return the value with a tagged dict in the place of each of our objects."""
        if tag := self._tags.get(type(value)):
            fields = self.records[tag][1].items()
            return {TAG: tag} | {key: self.pack(getattr(value, field)) for key, field in fields}
        if type(value) is dict:
            return {key: self.pack(item) for key, item in value.items()}
        return [self.pack(item) for item in value] if type(value) is list else value

    def unpack(self, value: Any) -> Any:
        """Undo `pack`."""
        if type(value) is dict and TAG in value:
            cls, fields = self.records[value[TAG]]
            return cls(**{field: self.unpack(value[key]) for key, field in fields.items()})
        if type(value) is dict:
            return {key: self.unpack(item) for key, item in value.items()}
        return [self.unpack(item) for item in value] if type(value) is list else value


def _fields_by_key(keys: str) -> dict[str, str]:
    return {word.split(":")[0]: word.split(":")[-1] for word in keys.split()}
