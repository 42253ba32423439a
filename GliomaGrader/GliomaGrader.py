"""The module that Slicer loads at every start: it imports nothing heavy, and installs nothing."""

import sys
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from GliomaGraderModule import ROOT
from GliomaGraderModule.logic import GliomaGraderLogic

if not Path(__file__).with_name("GliomaGraderLib").is_dir() and str(ROOT) not in sys.path:
    sys.path.append(str(ROOT))  # a source checkout, where the library is one folder up

__all__ = ["GliomaGrader", "GliomaGraderLogic", "GliomaGraderTest", "GliomaGraderWidget"]

ICON = str(ROOT / "Resources" / "Icons" / "GliomaGrader.png")


class GliomaGrader(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("GliomaGrader")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.dependencies = [
            "Segmentations",
            "SegmentEditor",
            "Sequences",
            "Tables",
            "Plots",
            "Markups",
        ]
        parent.contributors = ["The GliomaGrader contributors"]
        parent.icon = qt.QIcon(ICON)
        parent.helpText = _(
            "Measures an untreated adult diffuse glioma on MRI and estimates its WHO grade. Choose "
            "the study, segment the tumour or draw it, then press Grade. For research use only: "
            "it is not a medical device, and cannot tell a glioma from another lesion."
        )
        parent.acknowledgementText = _(
            "The bundled models learned from UCSF-PDGM, BraTS, TCGA, IvyGAP and UTSW-Glioma, and "
            "are for non-commercial use, to be shared alike (CC BY-NC-SA 4.0)."
        )
        slicer.app.connect("startupCompleted()", _register_with_application)


def _register_with_application() -> None:
    import SampleData

    from GliomaGraderModule.scene.layout import register_layouts

    register_layouts()
    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category="GliomaGrader",
        sampleName="SyntheticGlioma",
        uris=[],  # it is generated, not downloaded
        fileNames=[],
        thumbnailFileName=ICON,
        customDownloader=_load_sample,
    )


def _load_sample(_source: Any) -> None:
    GliomaGraderLogic().load_demo(with_mask=False)
    if slicer.util.mainWindow():
        slicer.util.selectModule("GliomaGrader")
        slicer.util.getModuleWidget("GliomaGrader").panel.show_images()


class GliomaGraderWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from GliomaGraderModule.panel.panel import Panel

        super().setup()
        self.logic = GliomaGraderLogic()
        self.panel = Panel(self.logic.session)
        self.layout.addWidget(self.panel.widget, 1)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()


class GliomaGraderTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_demo_gives_its_known_values()

    def test_demo_gives_its_known_values(self) -> None:
        from GliomaGraderLib.grading.demo import TISSUES
        from GliomaGraderModule import packages

        packages.ensure(agreed=slicer.app.testingEnabled())  # there, nobody can be asked
        self.delayDisplay("Outlining and grading the synthetic study")
        logic = GliomaGraderLogic()
        result = logic.grade(**logic.load_demo(with_mask=False))
        enhancing = result.regions["enhancing"]
        truth = TISSUES["enhancing"]
        self.assertEqual(result.grade and result.grade["conclusion"], "grade_4")
        self.assertEqual(result.provenance["segmentation"], "automatic")
        self.assertAlmostEqual(enhancing["adc"]["median"], truth.adc, delta=10)
        self.assertAlmostEqual(enhancing["enhancement"]["relative"], truth.enhancement, delta=0.02)
        self.delayDisplay("Test passed")
