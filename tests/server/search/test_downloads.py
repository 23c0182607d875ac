import io
import typing
import zipfile

from earmark.formats.exports.export import Format


def test_every_format_downloads(archive):
    entry = archive.add(60, {"music": [0.6, 0, 0, 0, 0.9]}, name="x/Köln.wav")
    archive.add(5, {"music": [0.7]}, name="other.wav")
    for form in typing.get_args(Format):
        answer = archive.call("GET", "events", q="music", format=form)
        assert answer.headers["Content-Disposition"].startswith("attachment; filename=music.")
        if answer.mimetype == "application/zip":
            names = zipfile.ZipFile(io.BytesIO(answer.data)).namelist()
            assert len(names) == (3 if form == "clips" else 2)
        else:
            assert "other.wav" in answer.text

    one = archive.call("GET", "events", q="music", format="audacity", recording_id=entry.id)
    assert one.headers["Content-Disposition"].endswith("filename*=UTF-8''K%C3%B6ln.txt")
    starts = [float(line.split("\t")[0]) for line in one.text.splitlines()]
    assert len(starts) == 2
    assert starts == sorted(starts)
    archive.get("events", q="music", format="vtt", recording_id=999, status=404)

    best = archive.call("GET", "events", q="music", format="raven", limit=2).text.splitlines()[1:]
    assert [line.split("\t")[-1] for line in best] == ["0.9000", "0.7000"]
    assert archive.store.engine.pool.checkedout() == 0
