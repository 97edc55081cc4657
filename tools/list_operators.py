"""Prints docs/operators.md, from the registry that `onnx-run ops --json` lists."""

import argparse
import itertools
import json
import subprocess
from typing import Any

Descriptor = dict[str, Any]

INTRODUCTION = """\
# Operators

`tools/list_operators.py` writes this page from the registry, which `onnx-run ops --json` prints in full:
the types of every input and output in every opset. `Constant` is not listed, as the loader makes it a value.

The types are those of the first input, or of the output where there is no input, in the operator's last
opset. The attributes are those of all its opsets. Any other attribute is refused by name.

| word | types |
| --- | --- |"""

GROUPS = {
    "floats": "float16 bfloat16 float32 float64",
    "integers": "int8 int16 int32 int64 uint8 uint16 uint32 uint64",
    "wide integers": "int32 int64 uint32 uint64",
    "complex": "complex64 complex128",
    "float8": "float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz",
    "float6": "float6e2m3 float6e3m2",
    "narrow": "float8e8m0 float4e2m1 int4 uint4 int2 uint2",
}


def types_text(descriptor: Descriptor) -> str:
    newest = descriptor["types"][-1]
    rest, words = list((newest["inputs"] or newest["outputs"])[0]), []
    for word, members in GROUPS.items():
        if set(members.split()) <= set(rest):
            words.append(word)
            rest = [name for name in rest if name not in members.split()]
    return ", ".join(words + rest)


def row(name: str, descriptors: list[Descriptor]) -> str:
    first, last = descriptors[0], descriptors[-1]
    opsets = f"{first['since']}-{last['until'] - 1}" if last["until"] else f"{first['since']}+"
    attributes = sorted({each["name"] for descriptor in descriptors for each in descriptor["attributes"]})
    return f"| {name} | {opsets} | {types_text(last)} | {', '.join(f'`{each}`' for each in attributes)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/release/onnx-run", help="default: %(default)s")
    listing = subprocess.run([parser.parse_args().program, "ops", "--json"], capture_output=True, check=True)
    print(INTRODUCTION)
    for word, members in GROUPS.items():
        print(f"| {word} | {', '.join(members.split())} |")
    operators = json.loads(listing.stdout)["operators"]
    for domain, descriptors in itertools.groupby(operators, lambda each: each["domain"]):
        rows = [
            row(name, list(same)) for name, same in itertools.groupby(descriptors, lambda each: each["name"])
        ]
        print(f"\n## {domain or 'ai.onnx'}\n")
        print("| operator | opsets | types | attributes |\n| --- | --- | --- | --- |")
        print("\n".join(rows))


if __name__ == "__main__":
    main()
