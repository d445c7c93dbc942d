"""`build_site`: put many reports under one index, for static hosting."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from evalarc_report.api.keywords import for_python
from evalarc_report.api.reading import StrPath
from evalarc_report.bundle import folder
from evalarc_report.bundle import site as stored
from evalarc_report.errors import InputError, OutputError, advise
from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.model.base import Notice
from evalarc_report.model.manifest import Manifest
from evalarc_report.model.site import (
    NAME_PATTERN,
    REPORTS,
    SITE_VERSION,
    Site,
    SiteEntry,
    SiteResult,
)
from evalarc_report.render import site as index

_NEW_SITE = Site(
    program="evalarc-report", site_version=SITE_VERSION, title="Judge reports", reports=[]
)


class _Candidate(NamedTuple):
    """A report that is to be added. `named` says whether the user chose its name."""

    source: Path
    manifest: Manifest
    entry: SiteEntry
    named: bool


def publish(
    reports: StrPath | Iterable[StrPath] = (),
    output: StrPath = "site",
    *,
    title: str | None = None,
    names: Sequence[str] = (),
    overwrite: bool = False,
) -> SiteResult:
    """Add report folders, in order, to a new or existing site: all of them or none.

    `names` has one name for each report, which is then at `reports/NAME/`. Without it a report is
    named after its folder and digest, and is not added if the site has it already. `overwrite`
    lets a report replace another of its name. A report whose folder was deleted leaves the index.
    With no reports, the index of an existing site is written again.
    """
    if isinstance(reports, str | os.PathLike):
        reports = [reports]
    paths = list(reports)
    _check_names(names, len(paths))
    place = Path(output)
    given = [_examine(Path(path), name, place) for path, name in zip_longest(paths, names)]
    with stored.updating(place) as (earlier, writer):
        if earlier is None and not given:
            found = "no report was given, and there is no site here to refresh"
            raise InputError(str(place), found, "Give at least one report folder.")
        earlier = earlier or _NEW_SITE
        entries, warnings = _surviving(earlier, place)
        added = []
        for each in given:
            if twin := _twin_of(each, entries.values(), overwrite):
                message = f"{each.source} is in the site already, as {twin.name}."
                warnings.append(Notice(code="report_already_in_site", message=message))
                continue
            _require_place(each.entry.name, entries, place, overwrite)
            entries[each.entry.name.lower()] = each.entry
            added.append(each)
        _require_unchanged(entries.values(), added, place)
        upgraded = [_upgraded(entry, place) for entry in entries.values()]
        site = _NEW_SITE.model_copy(update={"title": title or earlier.title, "reports": upgraded})
        # In this order, running the command again repairs what a killed run left.
        writer.write_catalog(site)
        for source, manifest, entry, _ in added:
            writer.copy_report(entry.name, source, manifest, entry.manifest_sha256)
        writer.write(index.STYLESHEET, index.stylesheet().encode())
        writer.write(folder.PAGE, index.render(site).encode(errors="backslashreplace"))
    return SiteResult(
        index=place / folder.PAGE,
        reports=[entry.name for entry in site.reports],
        added=[each.entry.name for each in added],
        warnings=[*warnings, *_files_left(added), *_exposure(site.reports)],
    )


build_site = for_python(publish, "build_site")


def _check_names(names: Sequence[str], reports: int) -> None:
    if names and len(names) != reports:
        found = f"found {counted(len(names), 'name')} for {counted(reports, 'report')}"
        raise InputError("--name", found, "Give one for each report, or none.")
    seen = set()
    for name in names:
        if not re.fullmatch(NAME_PATTERN, name):
            fix = "Use up to 100 letters and digits, with `.`, `_` or `-` between them."
            raise InputError("--name", f"found {quoted(name)}", fix)
        if name.lower() in seen:
            raise InputError("--name", f"{quoted(name)} is given twice", "Give each its own.")
        seen.add(name.lower())


def _examine(source: Path, name: str | None, place: Path) -> _Candidate:
    if source.name == folder.PAGE and source.is_file():
        source = source.parent
    manifest = folder.read_manifest(source)
    if place.resolve().is_relative_to(source.resolve()):
        found = f"{place}: this is in the report {source}"
        raise OutputError(advise("{}. Choose another `--output`.", found))
    digest = folder.sha256_of(source / folder.MANIFEST)
    words = re.findall("[a-z0-9]+", source.resolve().name.lower()[:40])
    entry = _entry(name or "-".join([*words, digest[:8]]), digest, source, manifest)
    return _Candidate(source, manifest, entry, name is not None)


def _entry(name: str, digest: str, source: Path, manifest: Manifest) -> SiteEntry:
    head = stored.read_head(source, manifest)
    codes = list(dict.fromkeys(notice.code for notice in head.warnings))
    vouched = manifest.options.allow_identical_runs or head.fixed_record_sha256 is not None
    suspect = "cached" in codes or ("identical_runs" in codes and not vouched)
    if head.doubts is not None:
        suspect = any(doubt.code == "replayed" and not doubt.accepted for doubt in head.doubts)
    return SiteEntry(
        name=name,
        manifest_sha256=digest,
        command=manifest.command,
        title=head.title,
        finding=head.finding,
        provenance_kind=head.provenance_kind,
        gates=head.gates,
        warning_codes=codes,
        suspect=suspect,
        warnings=head.warnings,
        doubts=head.doubts or [],
        identities=list(dict.fromkeys(head.by_judge_and_evaluator)),
        stability=head.by_judge,
        calibration=head.judges,
        bars=head.bars,
        preserved_inputs=sum(file.startswith("inputs/") for file in manifest.files),
        embedded_inputs=manifest.page.embedded_inputs,
        uncorrected=head.uncorrected,
    )


def _upgraded(entry: SiteEntry, place: Path) -> SiteEntry:
    """Fill in what an earlier release left out of an entry, if its report is still intact."""
    if entry.uncorrected is not None:
        return entry
    source = place / REPORTS / entry.name
    try:
        return _entry(entry.name, entry.manifest_sha256, source, folder.read_manifest(source))
    except InputError:
        return entry


def _surviving(earlier: Site, place: Path) -> tuple[dict[str, SiteEntry], list[Notice]]:
    """Return the entries whose folders remain, by name in lower case: file systems may fold it."""
    entries, warnings = earlier.reports, []
    if gone := [e.name for e in entries if not os.path.lexists(place / REPORTS / e.name)]:
        message = f"Taken off the index, since the folder is gone: {listed(gone)}."
        warnings.append(Notice(code="report_removed", message=message))
    return {entry.name.lower(): entry for entry in entries if entry.name not in gone}, warnings


def _twin_of(given: _Candidate, entries: Iterable[SiteEntry], overwrite: bool) -> SiteEntry | None:
    """Find this report in the site. One that was given a name is looked for only under that."""
    twins = [each for each in entries if each.manifest_sha256 == given.entry.manifest_sha256]
    if given.named:
        twins = [e for e in twins if e.name.lower() == given.entry.name.lower() and not overwrite]
    return next(iter(twins), None)


def _require_place(
    name: str, entries: Mapping[str, SiteEntry], place: Path, overwrite: bool
) -> None:
    """Refuse a name whose folder holds something that may not be replaced."""
    namesake, target = entries.get(name.lower()), place / REPORTS / name
    if namesake and not (overwrite and namesake.name == name):
        found = f"{place / REPORTS / namesake.name}: it holds another report"
        fix = advise("Change `--name`, or give that very name with `--overwrite`.")
        raise OutputError(f"{found}. " + fix)
    if target.is_symlink() or (namesake is None and target.exists()):
        raise OutputError(advise("{}: `site` did not write this. Change `--name`.", target))
    folder.require_replaceable(target, overwrite)


def _require_unchanged(
    entries: Iterable[SiteEntry], added: Sequence[_Candidate], place: Path
) -> None:
    new = {each.entry.name for each in added}
    for entry in entries:
        if entry.name in new:
            continue
        if stored.stored_digest(place, entry.name) != entry.manifest_sha256:
            found = f"this is not the report that {stored.CATALOG} describes"
            fix = "Restore it, or delete the folder to take it off the index."
            raise InputError(str(place / REPORTS / entry.name), found, fix)


def _files_left(added: Iterable[_Candidate]) -> Iterator[Notice]:
    for source, manifest, _, _ in added:
        own = {folder.MANIFEST, *manifest.files}
        if others := [name for name in folder.files_in(source) if name not in own]:
            message = (
                f"Not copied, since they are no part of the report {source}: {listed(others)}."
            )
            yield Notice(code="files_skipped", message=message)


def _exposure(entries: Sequence[SiteEntry]) -> Iterator[Notice]:
    advice = "Whoever can open the site can read them. A report built with --omit-text has none."
    if names := [entry.name for entry in entries if entry.preserved_inputs]:
        message = f"The site publishes the preserved inputs of {listed(names)}. {advice}"
        yield Notice(code="inputs_published", message=message)
    if names := [entry.name for entry in entries if entry.embedded_inputs]:
        message = f"The inputs are embedded in the page of {listed(names)}. {advice}"
        yield Notice(code="inputs_embedded", message=message)
