"""How the command line spells the settings that messages mention."""

from ftree_cli.errors import SETTING_MARK

IRREGULAR = {"id_column": "--id", "output": "-o"}


def option_name(setting: str) -> str:
    return IRREGULAR.get(setting, "--" + setting.replace("_", "-"))


def with_option_names(message: str) -> str:
    return SETTING_MARK.sub(lambda found: option_name(found[1]), message)
