"""What a study's folder holds. The server chooses every name in it."""

MANIFEST = "manifest"
PHOTOS = "photos"  # Each under its number.
JOB = "job.json"
STATUS = "status.json"
RESULTS = "results"
NOISE = "reliability.csv"
ARCHIVE = "study.zip"
OUTPUTS = {
    "report.html": "text/html",
    "results.xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "effects.csv": "text/csv",
    NOISE: "text/csv",
    ARCHIVE: "application/zip",
}
