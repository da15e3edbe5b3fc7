"""Prints rows of the tables as C and C++."""

from table import Constant, Function, Parameter, Section

# The bindings name every constant in every ABI. One that an ABI lacks gets a value from here up,
# which no caller has a reason to pass.
FIRST_ABSENT_VALUE = -0x7fff0000
# For each mark, innermost first: when its function runs, and the namespace of that function.
INTERCEPTORS = {"unbuffered": ("unbuffering", "unbuffered"), "checked": ("checking", "checks"),
                "profiled": ("profiler != nullptr", "profiled")}


def declaration(parameter: Parameter, large: bool) -> str:
    kind, name = parameter.kind, parameter.name
    c_type, bracket, bounds = (kind.large_type if large else kind.type).partition("[")
    is_input = parameter.direction == "in"
    if parameter.array:
        element = c_type.removeprefix("const ").removesuffix("*")
        # Not `name[]`, for which GCC warns when a program passes MPI_UNWEIGHTED or the like.
        return f"{'const ' if is_input else ''}{element}* {name}"
    if not is_input:
        c_type = c_type.removeprefix("const ") if c_type.endswith("*") else f"{c_type}*"
    return f"{c_type} {name}{bracket}{bounds}"


def signature(function: Function, prefix: str = "") -> str:
    words = [declaration(parameter, function.large) for parameter in function.parameters]
    words += ["..."] * function.variadic
    result = function.result.type if function.result else "int"
    return f"{result} {prefix}{function.name}({', '.join(words) or 'void'})"


def argument(parameter: Parameter) -> str:
    """The parameter, passed through its kind's converter."""
    use = "array" if parameter.array else parameter.direction
    converter = parameter.kind.marks.get(use, "output" if use in ("out", "inout") else "-")
    if parameter.raw or converter == "-" or (parameter.array and parameter.direction == "in"):
        return parameter.name
    return f'{converter}({parameter.name}, "{parameter.name}")'


def blame(function: Function) -> str:
    """Whose error handler serves the function."""
    if chosen := function.marks.get("errors"):
        if chosen in ("tool", "tool_start"):
            return f"ToolCall::{chosen}"
        fixed = {"returned": "no_handler", "files": "no_file"}
        return fixed.get(chosen, f"blame<Errhandler>({chosen})")
    for parameter in function.parameters:
        if "owner" in parameter.kind.marks and parameter.direction != "out":
            return f"blame<{parameter.kind.marks['owner']}>({parameter.name})"
    return "no_object"


def body(function: Function) -> str:
    called = function.marks.get("called", function.name)
    guarded = f'"{called}", {blame(function)}'
    if not function.bound:
        return f"unsupported({guarded}); return {{}};" if function.result else (
            f"return unsupported({guarded});")
    arguments = [argument(parameter) for parameter in function.parameters]
    if function.marks.get("large") == "told":
        arguments.insert(0, "Form::large" if function.large else "Form::plain")
    call = f"weft::bindings::{function.binding}({', '.join(arguments)})"
    if mutex := function.marks.get("mutex"):
        return f"const std::lock_guard held({mutex}); return guard({guarded}, [&] {{ {call}; }});"
    return f"return {call};" if function.result or "unguarded" in function.marks else (
        f"return guard({guarded}, [&]() __attribute__((always_inline)) {{ {call}; }});")


def check(function: Function) -> str:
    """The lambda for the mark `checked`, which may choose its function's arguments."""
    name, _, chosen = (function.marks["checked"] or function.binding).partition(":")
    passed = chosen.split(",") if chosen else [
        parameter.name for parameter in function.parameters if parameter.kind.name != "hints"]
    taken = [f"auto& {parameter.name}" if parameter.name in passed else "auto&"
             for parameter in function.parameters]
    return (f"[](Proceed& proceed, {', '.join(taken)}) {{ "
            f"return checks::settled(checks::{name}(proceed, {', '.join(passed)})); }}")


def hook(function: Function, prefix: str) -> str:
    """Hands the call to the observers, who come back to the same function for its binding."""
    if not function.observed:
        return ""
    inner = f"Resume{{{prefix}{function.name}}}"
    for mark, (flag, namespace) in INTERCEPTORS.items():
        if mark in function.marks:
            name = function.marks[mark] or function.binding
            outer = check(function) if mark == "checked" else (
                f"[](auto&... all) {{ return {namespace}::{name}(all...); }}")
            inner = f"Intercept{{{flag}, {outer}, {inner}}}"
    called = function.marks.get("called", function.name)
    words = [f'"{called}"', blame(function), "__builtin_return_address(0)", inner,
             *(parameter.name for parameter in function.parameters)]
    return f"if (is_for_observers()) [[unlikely]] return observe({', '.join(words)});\n  "


def definition(function: Function, prefix: str) -> str:
    if "shortcut" not in function.marks:
        return f"{signature(function, prefix)} {{\n  {hook(function, prefix)}{body(function)}\n}}"
    names = ", ".join(parameter.name for parameter in function.parameters)
    return (f"[[gnu::noinline]] static {signature(function, 'guarded_')} {{\n"
            f"  {hook(function, 'guarded_')}{body(function)}\n}}\n"
            f"{signature(function, prefix)} {{\n"
            "  if (weft::process_lock.try_for_shortcut()) [[likely]] {\n"
            f"    const bool served = shortcut::{function.binding}({names});\n"
            "    weft::process_lock.release_bias();\n"
            "    if (served) [[likely]] return MPI_SUCCESS;\n  }\n"
            f"  return shortcut::without_tail_call(guarded_{function.name}({names}));\n}}")


def entry_point(function: Function) -> str:
    name = function.name
    if not function.has_twin:
        return definition(function, "")
    return (f"{definition(function, 'P')}\n"
            f'[[gnu::weak, gnu::alias("P{name}")]] decltype(P{name}) {name};')


def substitution(function: Function) -> list[str]:
    """Macros without arguments, so that a program can take the function's address."""
    other = function.marks["instead"]
    return [f"#define {function.name} {other}",
            f"#define P{function.name} {'P' * other.startswith('MPI_')}{other}"]


def object_name(value: str) -> str | None:
    name, colon, _ = value.partition(":")
    return name if colon else None


def expression(c_type: str, value: str) -> str:
    if name := object_name(value):
        return f"(({c_type})(void*)&{name})"
    if value[0].isalpha():
        return value
    if c_type == "int":
        return f"({value})" if value.startswith("-") else value
    return f"(({c_type}){value})"


def present(section: Section, abi: str) -> list[tuple[Constant, str]]:
    return [(constant, constant.values[abi]) for constant in section.constants
            if abi in constant.values]


def objects(section: Section, abi: str) -> list[str]:
    names = (object_name(value) for _, value in present(section, abi))
    return list(dict.fromkeys(name for name in names if name))


def object_type(section: Section) -> str:
    return f"struct weft_predefined_{section.marks['list']}"


def public_constants(section: Section, abi: str) -> list[str]:
    named = [(constant.name, value) for constant, value in present(section, abi)
             if constant.name != "unnamed"]
    if named and section.type.startswith("enum "):
        members = ", ".join(f"{name} = {value}" for name, value in named)
        return [f"typedef {section.type} {{ {members} }} {section.type.removeprefix('enum ')};"]
    return [f"extern {object_type(section)} {name};" for name in objects(section, abi)] + [
        f"extern {section.type} const {name};" if value == "variable" else
        f"#define {name} {expression(section.type, value)}" for name, value in named]


def object_definitions(section: Section, abi: str) -> list[str]:
    if not (names := objects(section, abi)):
        return []
    return [f"{object_type(section)} {{ alignas(8) char bytes[{section.marks['bytes']}]; }};",
            *(f"{object_type(section)} {name};" for name in names)]


def absent_constants(sections: list[Section], abi: str) -> list[str]:
    absent = [(section.type, constant.name) for section in sections
              for constant in section.constants
              if abi not in constant.values and constant.name != "unnamed"]
    return [f"#define {name} {expression(c_type, f'{FIRST_ABSENT_VALUE + number}')}"
            for number, (c_type, name) in enumerate(absent)]


def constant_list(section: Section, abi: str) -> list[str]:
    lines = [f"inline const Constant<{section.type}> {section.marks['list']}[] = {{"]
    for constant, value in present(section, abi):
        meaning = f"static_cast<Index>({constant.meaning})" if constant.meaning else "no_index"
        lines.append(f"  {{{expression(section.type, value)}, "
                     f"static_cast<int>({value.rpartition(':')[2]}), {meaning}, "
                     f'"{constant.name}"}},')
    return [*lines, "};"]
