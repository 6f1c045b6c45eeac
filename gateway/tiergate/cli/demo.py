"""tiergate demo"""

from tiergate.cli.options import ConfigFile, DataDir


def demo(config: ConfigFile = None, data: DataDir = None) -> None:
    """Take two runs through a gateway and a runner of its own, in a temporary folder."""
