cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(GliomaGrader)

set(EXTENSION_HOMEPAGE "https://github.com/GliomaGrader/SlicerGliomaGrader#readme")
set(EXTENSION_CONTRIBUTORS "The GliomaGrader contributors")
set(EXTENSION_DESCRIPTION "Outlines a brain tumour (adult diffuse glioma) on MRI, measures its size, diffusion and contrast uptake, and estimates its WHO grade with the uncertainty. For research use only. The bundled weights are for non-commercial use, and must be shared alike (CC BY-NC-SA 4.0).")
set(EXTENSION_ICONURL "https://raw.githubusercontent.com/GliomaGrader/SlicerGliomaGrader/main/Resources/Icons/GliomaGrader.png")
set(EXTENSION_SCREENSHOTURLS "https://raw.githubusercontent.com/GliomaGrader/SlicerGliomaGrader/main/Resources/Screenshots/overview.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(GliomaGrader)

# From here rather than from the module's folder: a "../" path would be left out of the package.
file(GLOB_RECURSE library_scripts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  GliomaGraderLib/*.py)
file(GLOB_RECURSE library_resources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  GliomaGraderLib/*.css GliomaGraderLib/*.html GliomaGraderLib/*.js GliomaGraderLib/*.json GliomaGraderLib/*.onnx
  GliomaGraderLib/*.npz GliomaGraderLib/*.typed Resources/Icons/*.png Resources/*.txt)
slicerMacroBuildScriptedModule(
  NAME GliomaGraderLib
  SCRIPTS ${library_scripts}
  RESOURCES ${library_resources})

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
