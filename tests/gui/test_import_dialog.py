import numpy as np

import thzcam


def test_a_dropped_table_is_previewed_asked_about_and_imported(operator):
    with thzcam.Camera.open(bench := operator.bench_file("star")) as camera:
        run = camera.acquire(operator.home / "own.h5", 150)
    np.save(masks := operator.home / "masks.npy", run.masks[:100])
    table = np.column_stack([run.intensities[::-1], run.intensities])
    np.savetxt(
        readings := operator.home / "lab.csv", table, delimiter=",", header="a,b", comments=""
    )

    window = operator.launch(bench)
    operator.drop(readings)
    dialog, preview = window.importer, window.importer.preview
    dialog.masks.setEditText(str(masks))
    operator.wait(
        lambda: preview.message.property("tone") == "bad" and "100" in preview.message.text()
    )
    assert "--" not in preview.message.text()
    assert not dialog.confirm.isEnabled()

    np.save(masks := operator.home / "all.npy", run.masks)
    dialog.masks.setEditText(str(masks))
    operator.wait(preview.answers.isVisible)
    assert [row[0] for row in preview.columns.texts()] == ["column 1 ('a')", "column 2 ('b')"]
    operator.choose(preview.answers, preview.answers.itemText(1))
    operator.wait(dialog.confirm.isEnabled)
    assert preview.message.text().startswith("156 readings")
    assert not operator.runs()

    operator.click(dialog.confirm)
    operator.wait(lambda: window.review.maps.result)
    assert window.review.maps.result.sample == "lab"
    np.testing.assert_array_equal(thzcam.load(*operator.runs()).intensities, run.intensities)
