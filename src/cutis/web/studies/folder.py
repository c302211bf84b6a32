"""What a study's folder holds. The server chooses every name in it."""

MANIFEST = "manifest"
PROTOCOL = "protocol"  # The uploaded one, if there is one.
PHOTOS = "photos"  # Each photo is stored under a number.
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
    "protocol.yaml": "application/yaml",
    ARCHIVE: "application/zip",
}
