"""The base of every record that is stored or sent."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Record(BaseModel):
    """Immutable, with snake_case names in Python and camelCase names in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, frozen=True
    )

    def to_json(self) -> dict[str, object]:
        return self.model_dump(mode="json", exclude_none=True)
