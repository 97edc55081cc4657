"""Draws the one-thread ratios of the edge set in docs/performance.md: tools/chart.py > docs/speed.svg"""

import re
from html import escape
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/performance.md"
WIDTH, LABELS, ROW, TOP = 720, 170, 24, 34
TEXT = 'font-family="sans-serif" font-size="13" fill="#222"'


def read_ratios() -> dict[str, float]:
    section = PAGE.read_text().split("\n## The edge set\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (\w+) \|.*?\| ([\d.]+)x \|", section, re.MULTILINE)
    return dict(sorted(((name, float(ratio)) for name, ratio in rows), key=lambda row: -row[1]))


def main() -> None:
    ratios = read_ratios()
    height, scale = TOP + ROW * len(ratios) + 24, (WIDTH - LABELS - 60) / max(ratios.values())
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" {TEXT}>')
    print(f'<rect width="{WIDTH}" height="{height}" fill="white"/>')
    print(f'<text x="{LABELS}" y="20">Speed over the faster of ONNX Runtime and OpenVINO, one thread</text>')
    for index, (name, ratio) in enumerate(ratios.items()):
        y, length = TOP + ROW * index, round(ratio * scale)
        print(f'<text x="{LABELS - 8}" y="{y + 14}" text-anchor="end">{escape(name)}</text>')
        print(f'<rect x="{LABELS}" y="{y}" width="{length}" height="{ROW - 5}" fill="#4a90d9"/>')
        print(f'<text x="{LABELS + length + 6}" y="{y + 14}">{ratio:.1f}x</text>')
    peer = LABELS + round(scale)
    print(f'<path d="M{peer} {TOP - 4}V{height - 22}" stroke="#222" stroke-dasharray="4 3"/>')
    print(f'<text x="{peer}" y="{height - 8}" text-anchor="middle">the faster peer</text>\n</svg>')


if __name__ == "__main__":
    main()
