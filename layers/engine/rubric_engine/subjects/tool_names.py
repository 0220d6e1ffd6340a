"""A tool in a namespace, or on an MCP server, has a full name such as `mcp__crm__delete_user`."""

_SEPARATOR = "__"
_MOST_NAMESPACES = 8


def full_name(namespace: str, name: str) -> str:
    prefix = namespace.rstrip("_") + _SEPARATOR
    return prefix + name.removeprefix(prefix) if namespace else name


def name_on_server(server: str, name: str) -> str:
    return full_name(server and full_name("mcp", server), name)


def shorter_names(name: str) -> list[str]:
    """What is left as each namespace is taken off."""
    pieces = name.rsplit(_SEPARATOR, _MOST_NAMESPACES)
    return [_SEPARATOR.join(pieces[start:]) for start in range(1, len(pieces))]
