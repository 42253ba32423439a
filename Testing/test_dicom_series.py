"""Each volume is put together from what its own files state, as hospitals export them."""

import io
import shutil
import struct
import subprocess
import tempfile

import dcm2niix
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom.uid import DeflatedExplicitVRLittleEndian, ImplicitVRLittleEndian, generate_uid

from GliomaGraderLib import InputError, adc_map
from GliomaGraderLib.core.geometry import Grid, resample, voxels
from GliomaGraderLib.core.options import Images
from GliomaGraderLib.io import dicom_mosaics
from GliomaGraderLib.io.discovery import read_source, survey
from GliomaGraderLib.preprocessing.loading import load_study
from GliomaGraderLib.preprocessing.study import image_hash
from Testing.dicom_writer import IDENTIFIERS, TIMING, as_item, rewrite, to_enhanced, write_series
from Testing.helpers import rigid

GRID = Grid((12, 10, 8), (2, 3, 4), (0, 0, 0)).moved(rigid((10, -20, 5), (5, 6, 7)))
VALUES = np.random.default_rng(0).integers(2000, 4000, GRID.shape)
IMAGE = GRID.image(VALUES.astype("f4"))
TRUE_ADC = np.random.default_rng(1).uniform(600, 1400, GRID.shape)
DWI = {"SeriesDescription": "", "RepetitionTime": 5000, "EchoTime": 90, "ScanningSequence": "EP"}


def weighted(b_value, gain=1.0):
    return GRID.image((gain * 5 * VALUES * np.exp(-b_value * TRUE_ADC * 1e-6)).astype("f4"))


def write_dwi(folder, b_values=(0, 1000), number=9, tags=None):
    each = [{"DiffusionBValue": float(b)} if b else {} for b in b_values]
    return write_series(folder, list(map(weighted, b_values)), number, DWI | (tags or {}), each)


def assert_true_adc(source):
    found = adc_map(source)
    assert Grid.of(found).matches(GRID)
    np.testing.assert_allclose(voxels(found), TRUE_ADC, atol=1)


def assert_is_image(volume):
    assert Grid.of(volume.single()).matches(GRID)
    assert np.array_equal(voxels(volume.single()), VALUES)


def resent(path, target, **tags):
    dataset = pydicom.dcmread(path)
    dataset.update({"SOPInstanceUID": generate_uid()} | tags)
    dataset.save_as(target)
    return target


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exam")
    write_series(folder, [IMAGE], 3, TIMING["t1c"] | {"ContrastBolusAgent": "Gd"})
    write_series(folder, [IMAGE + 1], 4, TIMING["flair"])
    frames = [weighted(0), weighted(1000, 0.9), weighted(0, 1.1), weighted(1000), weighted(500)]
    write_series(folder, frames, 9, DWI, [{"DiffusionBValue": b} for b in (0, 1000, 0, 1000, 500)])
    return folder, hashes(folder)


def hashes(folder):
    series = load_study(Images(folder)).series
    return {kind: image_hash(each.image) for kind, each in series.items()}


@given(st.integers(0, 10**6), st.sampled_from(["shuffled", "all 1", "absent"]), st.booleans())
def test_file_order_numbers_repeats_and_extra_series_change_nothing(
    exam, tmp_path_factory, seed, numbering, same_uid
):
    rng = np.random.default_rng(seed)
    folder = tmp_path_factory.mktemp("variant")
    files = sorted(exam[0].glob("*/IM*"))
    repeats = [files[index] for index in rng.integers(len(files), size=rng.integers(12))]
    for name, path in zip(rng.permutation(99), files + repeats, strict=False):
        number = {"shuffled": int(rng.integers(99)), "all 1": 1, "absent": None}[numbering]
        uid = {"SOPInstanceUID": "1.2.3"} if same_uid else {}
        resent(path, folder / str(name), InstanceNumber=number, **uid)
    extra = [
        TIMING["t2"] | {"SeriesDescription": "SWI"},
        TIMING["t1"] | {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]},
        TIMING["t1"] | {"Modality": "CT", "PatientID": "dose report"},
        TIMING["t2"],
    ][rng.integers(4)]
    write_series(folder, [IMAGE + 2], 20, extra)[3].unlink()
    assert hashes(folder) == exam[1]
    assert set(exam[1]) == {"t1c", "flair", "adc"}


def test_instance_numbers_may_restart_for_each_b_value(archive, tmp_path):
    original = archive("philips_multi_b") / "dicom"
    copy = shutil.copytree(original, tmp_path / "dwi")
    rewrite(copy.iterdir(), lambda d, _: {"InstanceNumber": round(d.ImagePositionPatient[2]) % 99})
    assert image_hash(adc_map(copy)) == image_hash(adc_map(original))


@pytest.mark.parametrize("description", ["", "ep2d_diff", "DWI b{}"])
def test_a_series_for_each_b_value(tmp_path, description):
    for number, b in enumerate((1000, 0, 500), 5):
        write_dwi(tmp_path, [b], number, {"SeriesDescription": description.format(b)})
    write_series(tmp_path, [IMAGE], 4, TIMING["t2"])
    assert_true_adc(tmp_path)
    assert_true_adc([f"{tmp_path}#5", f"{tmp_path}#6"])
    study = load_study(Images(tmp_path))
    assert sorted(study.series["adc"].b_values) == [0, 500, 1000]
    assert (set(study.series), study.warnings) == ({"t2", "adc"}, ())


def test_b_values_of_different_echo_times_give_no_adc(tmp_path):
    write_dwi(tmp_path, [0], 5, {"EchoTime": 60, "SeriesDescription": "DWI b0"})
    write_dwi(tmp_path, [1000], 6)
    with pytest.raises(InputError, match="different echo times"):
        adc_map(tmp_path)


def test_a_series_uid_for_each_slice(tmp_path):
    rewrite(write_dwi(tmp_path), lambda _, n: {"SeriesInstanceUID": f"1.2.3.{n % 8 + 1}"})
    assert_true_adc(tmp_path)


def test_a_position_that_lacks_one_b_value_and_repeats_another_is_refused(tmp_path):
    paths = write_dwi(tmp_path)
    resent(paths[3], paths[11])
    with pytest.raises(InputError, match="Slices are missing"):
        adc_map(tmp_path)


def ge_tags(dataset, b_value, gradient):
    dataset.private_block(0x43, "GEMS_PARM_01", create=True).add_new(0x39, "IS", [b_value, 8, 0, 0])
    block = dataset.private_block(0x19, "GEMS_ACQU_01", create=True)
    for offset, part in enumerate(gradient):
        block.add_new(0xBB + offset, "DS", round(part, 6))


@pytest.mark.parametrize(
    ("stated", "true"),
    [
        ([(0, (0, 0, 0)), (0, (0, 0, 0)), (10**9 + 1000, (0, 0, 0))], (0, 0, 1000)),
        ([(0, (0, 0, 0)), (1000, (0.5**0.5, 0, 0)), (1000, (0, 1, 0))], (0, 500, 1000)),
    ],
    ids=["a trace with two b=0", "shells stated by the gradient's length"],
)
def test_ge_diffusion(tmp_path, stated, true):
    frames = [weighted(b) + number for number, b in enumerate(true)]
    paths = write_series(tmp_path, frames, 9, DWI | {"Manufacturer": "GE"}, [{}] * 3)
    rewrite(paths, lambda dataset, number: ge_tags(dataset, *stated[number // 8]))
    assert read_source(tmp_path, "dwi").b_values == true
    np.testing.assert_allclose(sitk.GetArrayFromImage(adc_map(tmp_path)), TRUE_ADC, atol=1.5)


def siemens_csa(**elements):
    content = b"SV10\4\3\2\1" + struct.pack("<2i", len(elements), 77)
    for name, numbers in elements.items():
        content += struct.pack("<64si4s3i", name.encode(), len(numbers), b"DS", 3, len(numbers), 77)
        for text in (f"{number:<11.6f}\0".encode() for number in numbers):
            content += struct.pack("<4i", len(text), len(text), 77, len(text)) + text
    return content


def write_mosaics(folder, b_values, *, descending):
    """A 3 x 3 sheet for each volume, whose stated position is that of the whole sheet."""
    step = -1 if descending else 1
    first = 7 if descending else 0
    normal = np.reshape(GRID.direction, (3, 3))[:, 2] * step
    for number, b in enumerate(b_values):
        tiles = np.concatenate([voxels(image := weighted(b))[::step], np.zeros((1, 10, 12))])
        sheet = tiles.reshape(3, 3, 10, 12).swapaxes(1, 2).reshape(1, 30, 36)
        grid = Grid.of(image).cropped(np.s_[first : first + 1, -10:20, -12:24])
        tags = DWI | {
            "Manufacturer": "SIEMENS",
            "SeriesInstanceUID": "1.2.3",
            "SpacingBetweenSlices": 4,
            "ImageType": ["ORIGINAL", "PRIMARY", "DIFFUSION", "MOSAIC"],
        }
        (path,) = write_series(folder / str(number), [grid.image(sheet)], 9, tags)
        csa = siemens_csa(B_value=[b], NumberOfImagesInMosaic=[8], SliceNormalVector=normal)
        dataset = pydicom.dcmread(path)
        dataset.private_block(0x29, "SIEMENS CSA HEADER", create=True).add_new(0x10, "OB", csa)
        dataset.save_as(path)


@pytest.mark.parametrize("descending", [False, True])
def test_siemens_mosaics_with_b_values_in_the_csa_header(tmp_path, descending):
    write_mosaics(tmp_path, (1000, 0), descending=descending)
    np.testing.assert_allclose(resample(adc_map(tmp_path), GRID), TRUE_ADC, atol=1.5)


def test_no_temporary_file_names_the_patient(tmp_path, monkeypatch):
    write_mosaics(tmp_path / "in", (1000, 0), descending=False)
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    seen = []
    run = subprocess.run

    def look_and_run(*arguments, **options):
        seen.extend(path.read_bytes() for path in scratch.glob("*/*"))
        return run(*arguments, **options)

    monkeypatch.setattr(dicom_mosaics.subprocess, "run", look_and_run)
    adc_map(tmp_path / "in")
    assert len(seen) == 2
    assert not any(text.encode() in content for text in IDENTIFIERS.values() for content in seen)


@pytest.mark.parametrize(
    "tags",
    [
        {
            "ImageType": ["DERIVED", "SECONDARY", "MPR"],
            "ImageOrientationPatient": [0, 1, 0, 0, 0, -1],
        },
        {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"], "ImagePositionPatient": [0, 0, -90]},
        {"ImageType": ["ORIGINAL", "PRIMARY", "P"], "RescaleSlope": 2},
        {"ImagePositionPatient": None},
    ],
)
def test_an_odd_image_inside_a_series_is_left_out(tmp_path, tags):
    paths = write_series(tmp_path, [IMAGE], 3, TIMING["flair"])
    resent(paths[2], tmp_path / "A0", InstanceNumber=0, **tags)
    study = load_study(Images(tmp_path))
    assert image_hash(study.series["flair"].image) == image_hash(IMAGE)
    assert study.notes == ("1 image(s) of another kind in series 3 were left out.",)


def test_an_overlay_plane_is_no_image(tmp_path):
    def add_overlay(dataset, _):
        fields = {0x10: ("US", 10), 0x11: ("US", 12), 0x50: ("SS", [1, 1]), 0x100: ("US", 1)}
        for element, (vr, value) in (fields | {0x3000: ("OW", b"\xff" * 16)}).items():
            dataset.add_new((0x6000, element), vr, value)

    rewrite(write_series(tmp_path, [IMAGE], 3, TIMING["flair"]), add_overlay)
    assert_is_image(read_source(tmp_path, "flair"))


def test_of_two_echoes_the_t2_is_the_long_one(tmp_path):
    echoes = ({"EchoTime": 15}, {"EchoTime": 100})
    write_series(
        tmp_path, [IMAGE * 2, IMAGE], 7, TIMING["t2"] | {"SeriesDescription": "pd+t2_tse"}, echoes
    )
    study = load_study(Images(tmp_path))
    assert image_hash(study.series["t2"].image) == image_hash(IMAGE)
    assert study.notes == ("Of series 7, the echo at 100 ms was used.",)


def test_a_sheared_stack_keeps_each_slice_in_its_place(tmp_path):
    def shift(dataset, k):
        return {"ImagePositionPatient": GRID.points_mm([k, k, 0]).round(5).tolist()}

    rewrite(write_series(tmp_path, [IMAGE], 3, TIMING["flair"]), shift)
    image = read_source(tmp_path, "flair").single()
    assert Grid.of(image).shares_lattice(GRID)
    for k in range(8):
        plane = GRID.cropped(np.s_[k : k + 1, k : k + 10, 0:12])
        np.testing.assert_allclose(resample(image, plane)[0], VALUES[k], atol=0.5)


@pytest.mark.parametrize("form", ["no preamble", "implicit", "deflated"])
def test_encodings(tmp_path, form):
    for path in write_series(tmp_path, [IMAGE], 3, TIMING["flair"]):
        dataset = pydicom.dcmread(path)
        if form == "no preamble":
            dataset.preamble, dataset.file_meta = None, pydicom.FileMetaDataset()
            dataset.save_as(path, implicit_vr=True, little_endian=True)
        else:
            syntax = (
                DeflatedExplicitVRLittleEndian if form == "deflated" else ImplicitVRLittleEndian
            )
            dataset.file_meta.TransferSyntaxUID = syntax
            dataset.save_as(path)
    assert_is_image(read_source(tmp_path, "flair"))


@pytest.mark.parametrize(
    ("command", "atol"),
    [("dcmcjpeg +ee +q 100 +bt +un", 3), ("dcmcjpeg +e1", 0), ("dcmcjpls", 0), ("dcmconv +tb", 0)],
    ids=["12-bit JPEG", "lossless JPEG", "JPEG-LS", "big endian"],
)
def test_compressions(tmp_path, needs, command, atol):
    needs(shutil.which("dcmcjpeg"), "dcmtk is not installed")
    values = VALUES.copy()
    values[:, 0, :2] = 0, 4095  # or the lossy encoder stretches the range
    paths = write_series(tmp_path, [GRID.image(values)], 3, TIMING["flair"])
    rewrite(paths, lambda *_: {"BitsStored": 12, "HighBit": 11, "PixelRepresentation": 0})
    for path in paths:
        subprocess.run([*command.split(), path, path], check=True)
    image = read_source(tmp_path, "flair").single()
    np.testing.assert_allclose(voxels(image), values, atol=atol)


@pytest.mark.parametrize("bits", [0, 17, 80])
def test_a_jpeg_of_an_impossible_bit_depth_is_refused(tmp_path, needs, bits):
    needs(shutil.which("dcmcjpeg"), "dcmtk is not installed")
    for path in write_series(tmp_path, [IMAGE], 3, TIMING["flair"]):
        subprocess.run(["dcmcjpeg", "+e1", path, path], check=True)
    frame_header = b"\xff\xc3\x00\x0b"
    path.write_bytes(
        path.read_bytes().replace(frame_header + b"\x10", frame_header + bytes([bits]))
    )
    with pytest.raises(InputError, match="cannot be decoded"):
        read_source(tmp_path, "flair")


def test_jpeg_2000(tmp_path):
    for path in write_series(tmp_path, [IMAGE], 3, TIMING["flair"]):
        dataset = pydicom.dcmread(path)
        Image.fromarray(dataset.pixel_array.astype("u2")).save(
            stream := io.BytesIO(), "JPEG2000", no_jp2=True
        )
        dataset.PixelRepresentation = 0
        dataset.PixelData = pydicom.encaps.encapsulate([stream.getvalue()])
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEG2000Lossless
        dataset.save_as(path)
    assert_is_image(read_source(tmp_path, "flair"))


def test_enhanced_files_state_agent_b_values_and_times_for_each_frame(tmp_path):
    rng = np.random.default_rng(0)
    agent = as_item(CodeValue="58281002", CodingSchemeDesignator="SCT", CodeMeaning="Gadolinium")
    to_enhanced(write_series(tmp_path, [IMAGE], 3, TIMING["t1c"]), ContrastBolusAgentSequence=agent)
    to_enhanced(list(rng.permutation(write_dwi(tmp_path))))
    times = [{"AcquisitionTime": f"1018{seconds:02}"} for seconds in (0, 7, 20, 45)]
    frames = [IMAGE + number for number in range(4)]
    to_enhanced(list(rng.permutation(write_series(tmp_path, frames, 8, TIMING["t1"], times))))
    series = load_study(Images(tmp_path)).series
    assert series["t1c"].evidence == "DICOM series 3, by its contrast agent"
    np.testing.assert_allclose(voxels(series["adc"].image), TRUE_ADC, atol=1)
    assert series["dynamic"].times_s == (0, 7, 20, 45)
    assert list(map(image_hash, series["dynamic"].frames)) == list(map(image_hash, frames))


def test_a_dynamic_series_is_ordered_by_its_times(tmp_path):
    times = [{"TriggerTime": ms} for ms in (30000, 0, 10000, 20000)]
    write_series(tmp_path, [IMAGE + rise for rise in (9, 0, 0, 5)], 8, TIMING["t1"], times)
    volume = read_source(tmp_path, "dynamic")
    assert volume.times_s == (0, 10, 20, 30)
    assert [voxels(frame)[0, 0, 0] - VALUES[0, 0, 0] for frame in volume.frames] == [0, 0, 5, 9]


def test_series_that_share_a_number_can_be_chosen(tmp_path):
    write_series(tmp_path / "a", [IMAGE + 1], 4, TIMING["flair"])
    write_series(tmp_path / "b", [IMAGE], 4, TIMING["flair"] | {"AcquisitionTime": "103000"})
    with pytest.raises(InputError, match=r"series 4.1 or series 4.2.*series 4.2 is .*14 min later"):
        load_study(Images(tmp_path))
    assert_is_image(read_source(f"{tmp_path}#4.2", "flair"))


def test_a_series_that_was_sent_again_is_one_series(tmp_path):
    for folder in "ab":
        write_series(tmp_path / folder, [IMAGE], 4, TIMING["flair"])
    assert hashes(tmp_path) == {"flair": image_hash(IMAGE)}


def test_a_conversion_beside_its_dicom_files_is_the_same_series(exam, tmp_path):
    folder = shutil.copytree(exam[0], tmp_path / "exam")
    rewrite(
        folder.glob("*/IM*"),
        lambda d, _: {"ProtocolName": {3: "T1 Gd", 4: "FLAIR", 9: "DWI"}[d.SeriesNumber]},
    )
    subprocess.run([dcm2niix.bin, "-f", "%p_%s", folder], check=True, capture_output=True)
    assert (folder / "FLAIR_4.nii").exists()
    assert hashes(folder) == exam[1]


def test_a_field_map_called_b0_is_no_dwi(tmp_path):
    tags = {
        "SeriesDescription": "B0",
        "ScanningSequence": "GR",
        "RepetitionTime": 500,
        "EchoTime": 5,
    }
    write_series(tmp_path, [IMAGE], 5, tags)
    assert [each.kind for each in survey(tmp_path).candidates] == [None]


def test_an_rtstruct_is_named_with_the_way_to_convert_it(tmp_path):
    paths = write_series(tmp_path, [IMAGE], 4, TIMING["flair"])
    tags = {"Modality": "RTSTRUCT", "SOPClassUID": pydicom.uid.RTStructureSetStorage}
    path = resent(paths[0], tmp_path / "RS.dcm", SeriesInstanceUID=generate_uid(), **tags)
    rewrite([path], lambda dataset, _: dataset.__delitem__(slice(0x00280000, None)))
    with pytest.raises(InputError, match="is an RTSTRUCT, which is not read: convert it"):
        read_source(path, "mask")
    (warning,) = load_study(Images(tmp_path), needs_mask=True).warnings
    assert "RTSTRUCT was not read. To use it, convert it" in warning
