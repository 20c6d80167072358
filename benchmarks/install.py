"""Install Oxcart as a user would, outside the checkout, and use it. Needs git and uv.

python benchmarks/install.py --python python3.11 python3.13

The wheel is built from the working tree. The git URL names the last commit.
"""

import argparse
import ast
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import tomllib
import zipfile
from contextlib import chdir
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

ROOT = Path(__file__).resolve().parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
MOST_MEGABYTES, MOST_RATIO, MOST_HELP_SECONDS = 700, 2, 0.3
PLATFORMS = [
    *("x86_64-pc-windows-msvc", "x86_64-apple-darwin", "aarch64-apple-darwin"),
    *("x86_64-manylinux_2_35", "aarch64-manylinux_2_35"),
]
QUESTION = "sales.csv 里 croissant 的 revenue 总共是多少？"
OWN, BASELINE = "from oxcart import Agent", "import httpx2; from pydantic import BaseModel"
TIMED = "import time; started = time.perf_counter(); {}; print(time.perf_counter() - started)"
LINK = re.compile(r"""["'(]((?:/page/|\.\.?/)[\w./-]+\.\w+)["')]""")

missed = []


def report(met, line):
    print(f"  {line}: {'met' if met else 'MISSED'}", flush=True)
    if not met:
        missed.append(line)


def output_of(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def tracked(*paths):
    return set(output_of("git", "-C", ROOT, "ls-files", "-z", *paths).split("\0")) - {""}


def check_archives(wheel, sdist):
    package = {name.removeprefix("src/") for name in tracked("src") if not Path(name).name.startswith(".")}
    details = {
        f"dist-info/{name}" for name in "METADATA RECORD WHEEL entry_points.txt licenses/LICENSE".split()
    }
    with zipfile.ZipFile(wheel) as archive:
        in_wheel = {re.sub(r"^[^/]*\.dist-info", "dist-info", name) for name in archive.namelist()}
    with tarfile.open(sdist) as archive:
        in_sdist = {name.partition("/")[2] for name in archive.getnames()}
    # The tests read the docs and the examples.
    source = tracked(
        "src",
        "tests",
        "docs",
        "examples",
        "CHANGELOG.md",
        "README.md",
        "LICENSE",
        "pyproject.toml",
        ".gitignore",
    )
    for path, held, wanted in (wheel, in_wheel, package | details), (sdist, in_sdist, source | {"PKG-INFO"}):
        line = f"{path.name}, {path.stat().st_size / 1e3:.0f} kB, holds its {len(wanted)} files and no more"
        report(held == wanted, line + "".join(f"\n    but: {name}" for name in sorted(held ^ wanted)))


def canonical(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def check_dependencies(python):
    script = "import importlib.metadata as m, json; print(json.dumps(m.packages_distributions()))"
    providers = json.loads(output_of(python, "-c", script))
    report("torch" not in providers, "no PyTorch")
    modules = set()
    for file in ROOT.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    modules -= {*sys.stdlib_module_names, "oxcart"}
    providers["pydantic_monty"] = ["pydantic-monty"]  # which installs the module and its runtime as two parts
    imported = {canonical(name) for module in modules for name in providers.get(module, [module])}
    extras = PYPROJECT["project"]["optional-dependencies"]
    declared = [
        *PYPROJECT["project"]["dependencies"],
        *extras["transformers"],
        *extras["distributed"],
        *extras["ocr"],
    ]
    declared = [each for each in declared if canonical(each) not in ("onnxruntime", "tzdata")]  # for others
    odd = sorted(imported ^ set(map(canonical, declared)))
    report(not odd, f"what is imported is what is declared ({odd or len(imported)})")


def check_platforms():
    """Whether every default dependency has a wheel there. Nothing is installed."""
    os.environ["MACOSX_DEPLOYMENT_TARGET"] = "13.0"
    for platform in PLATFORMS:
        for version in ("3.11", "3.13"):
            command = ["uv", "pip", "compile", "-q", ROOT / "pyproject.toml", "--only-binary", ":all:"]
            command += ["--python-platform", platform, "--python-version", version]
            done = subprocess.run(command, capture_output=True, encoding="utf-8")
            report(not done.returncode, f"{platform}, Python {version} {done.stderr.strip()}".strip())


def check_size(environment):
    files = [file for file in environment.rglob("*") if file.is_file() and not file.is_symlink()]
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    report(megabytes < MOST_MEGABYTES, f"{megabytes:.0f} MB with bytecode, under {MOST_MEGABYTES}")


def check_start(python, oxcart, rounds):
    def seconds_for(*command):
        started = time.perf_counter()
        output_of(*command)
        return time.perf_counter() - started

    # Interleaved, so that other load on the machine falls on all alike. The first round warms the disk cache.
    times = [
        [float(output_of(python, "-c", TIMED.format(statement))) for statement in (OWN, BASELINE)]
        + [seconds_for(oxcart, "--help"), seconds_for(python, "-c", "")]
        for _ in range(rounds + 1)
    ][1:]
    own, baseline, help_, bare = map(statistics.median, zip(*times, strict=True))
    ratio = own / baseline
    report(
        ratio <= MOST_RATIO, f"`{OWN}` {own * 1e3:.0f} ms, `{BASELINE}` {baseline * 1e3:.0f} ms, {ratio:.2f}x"
    )
    report(
        help_ < MOST_HELP_SECONDS, f"`oxcart --help` {help_ * 1e3:.0f} ms, Python alone {bare * 1e3:.0f} ms"
    )


def check_answer(oxcart):
    """The engine, its grammar and the SQL worker all take part. So small a model need not be right."""
    command = [oxcart, "ask", QUESTION, "--dir", "bakery", "--model", "smollm2-135m", "--no-memory", "--json"]
    result = json.loads(output_of(*command))
    sources = {source["path"] for source in result["sources"]}
    report("sales.csv" in sources and not result["unverified"], f"answers {result['answer']!r}")


def check_page(oxcart):
    command = [oxcart, "serve", "--dir", "bakery", "--model", "smollm2-135m", "--no-memory", "--port", "0"]
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            addresses = [server.stdout.readline().strip()]
            for address in addresses:  # which grows by what each file links to or imports
                with browser.open(address, timeout=120) as response:
                    links = {urljoin(address, link) for link in LINK.findall(response.read().decode())}
                addresses += sorted(links - set(addresses))
        finally:
            server.terminate()
    fetched = {urlsplit(address).path.removeprefix("/page/") for address in addresses[1:]}
    shipped = {name.partition("/page/")[2] for name in tracked("src/oxcart/web/page")}
    odd = sorted(fetched ^ (shipped - {"index.html", ".prettierrc"}))
    report(not odd, f"serves the page and the files that it needs ({odd or len(fetched)})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--python", nargs="+", default=[sys.executable])
    parser.add_argument("--rounds", type=int, default=15, help="of timing; 0 on a machine that is not quiet")
    options = parser.parse_args()
    interpreters = [Path(shutil.which(each) or each).absolute() for each in options.python]
    for name in [name for name in os.environ if re.match("PYTHON|VIRTUAL_ENV|OXCART_(?!MODELS|HUB)", name)]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, chdir(name):
        scratch = Path(name)
        os.environ["OXCART_HOME"] = str(scratch / "home")  # shared, so that the prefix is read once
        shutil.copytree(ROOT / "examples/bakery", "bakery")
        print("Wheels for other platforms")
        check_platforms()
        print("Archives")
        output_of("uv", "build", "--out-dir", "dist", ROOT)  # the sdist, and the wheel from that
        (wheel,), (sdist,) = scratch.glob("dist/*.whl"), scratch.glob("dist/*.tar.gz")
        check_archives(wheel, sdist)
        for index, interpreter in enumerate(interpreters):
            for kind, source in ("wheel", wheel), ("git URL", f"git+{ROOT.as_uri()}"):
                print(f"{output_of(interpreter, '-V').strip()}, from a {kind}", flush=True)
                environment = scratch / f"{kind} {index}"
                scripts = environment / ("Scripts" if os.name == "nt" else "bin")
                python, oxcart = scripts / "python", scripts / "oxcart"
                output_of("uv", "venv", "--python", interpreter, environment)
                as_pip_does = ["--compile-bytecode"] * (kind == "wheel")
                output_of("uv", "pip", "install", "--python", environment, *as_pip_does, source)
                if kind == "wheel":
                    check_dependencies(python)
                    check_size(environment)
                    if options.rounds:
                        check_start(python, oxcart, options.rounds)
                check_answer(oxcart)
                check_page(oxcart)
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
