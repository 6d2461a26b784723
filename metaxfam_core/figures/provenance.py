"""Where scores came from."""

from collections import Counter

from metaxfam_core.analysis.results import Results


def provenance(*readings: Results) -> str:
    counts: Counter[str] = Counter()
    failed = 0
    for results in readings:
        for setting, fits in results.fits.items():
            trained_here = results.plan.models[setting.model].build is not None
            counts["shipped with MetaXFam"] += fits.shipped
            counts["computed here" if trained_here else "imported"] += len(fits) - fits.shipped
            failed += fits.failed
    parts = [f"{count:,} {source}" for source, count in counts.items() if count]
    missing = f" {failed:,} more failed or are missing, and are left out." if failed else ""
    return f"This shows {readings[0].source}. Fits read: {', '.join(parts) or 'none yet'}.{missing}"
