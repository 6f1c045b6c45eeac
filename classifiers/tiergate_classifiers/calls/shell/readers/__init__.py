"""Code for the programs whose grammar the table cannot express. An entry names one as its `reader`."""

from collections.abc import Callable

from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.readers import (
    archives,
    batch,
    containers,
    find,
    git,
    network,
    permissions,
    scanners,
    scripts,
    text,
)
from tiergate_classifiers.calls.shell.roles import apply

READERS: dict[str, Callable[[Call, Arguments], str]] = {
    "awk": scripts.awk,
    "basename": text.basename,
    "container": containers.container,
    "container_build": containers.build,
    "container_copy": containers.container_copy,
    "dd": archives.dd,
    "dirname": text.dirname,
    "docker": containers.docker,
    "echo": text.echo,
    "fd": find.fd,
    "find": find.find,
    "git": git.git,
    "git_checkout": git.checkout,
    "git_clone": git.clone,
    "git_config": git.config,
    "git_push": git.push,
    "grep": text.grep,
    "host_api": git.host_api,
    "httpie": network.httpie,
    "key_value_store": network.key_value_store,
    "local_tool": batch.local_tool,
    "mktemp": text.mktemp,
    "mongo": network.mongo,
    "object_store": network.object_store,
    "parallel": batch.parallel,
    "permissions": permissions.recursive_change,
    "plain": apply,  # for a subcommand that does without its parent's reader
    "pod": containers.pod,
    "printf": text.printf,
    "pwd": text.pwd,
    "rsync": archives.rsync,
    "scanner": scanners.scanner,
    "sed": scripts.sed,
    "socket": network.socket,
    "tar": archives.tar,
    "tr": text.tr,
    "which": text.which,
    "xargs": batch.xargs,
}
