"""What to call a model's numbers, which are not always in the unit of its response."""

from ftree_cli.data import Schema


def forecast_name(schema: Schema, response: str) -> str:
    """A Cox model's response is a time, and a higher forecast means a shorter one."""
    return f"the relative hazard of {schema.roles.event}" if schema.roles.event else response


def effect_name(schema: Schema, response: str) -> str:
    """What the predictors act on: the event, a rate per exposure, or the response itself."""
    roles = schema.roles
    return roles.event or (f"{response} per {roles.exposure}" if roles.exposure else response)
