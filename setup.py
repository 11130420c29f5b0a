"""Gives the package its dependencies from requirements.txt, which Pulumi reads too."""

from pathlib import Path

from setuptools import find_packages, setup

runtime, _, _ = Path("requirements.txt").read_text().partition("# Development only")

setup(
    install_requires=[line for line in runtime.splitlines() if line and not line.startswith("#")],
    package_dir={"gke_zero": "components"},
    packages=["gke_zero", *(f"gke_zero.{name}" for name in find_packages("components"))],
)
