# Runs the desktop tests on the official Slicer, and attaches the archives to a release.
name: Desktop

on:
  pull_request:
  push:
    branches: [main]
  release:
    types: [published]

permissions:
  contents: read

env:
  DOWNLOAD: https://download.slicer.org/download?stability=release&version=5.12.3

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2025, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install . hypothesis pytest

      - name: Install Slicer on Linux
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y xvfb libgl1-mesa-dri libglu1-mesa libpulse-mainloop-glib0 libnss3 \
            libasound2t64 qt5dxcb-plugin libsm6
          mkdir "$RUNNER_TEMP/slicer"
          curl -fsSL "$DOWNLOAD&os=linux" | tar -xz -C "$RUNNER_TEMP/slicer" --strip-components=1
          echo "SLICER=$RUNNER_TEMP/slicer/Slicer" >>"$GITHUB_ENV"

      - name: Install OpenGL in software on Windows
        if: runner.os == 'Windows'
        uses: ssciwr/setup-mesa-dist-win@v3
      - name: Install Slicer on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          Invoke-WebRequest "$env:DOWNLOAD&os=win" -OutFile "$env:RUNNER_TEMP\installer.exe"
          Start-Process "$env:RUNNER_TEMP\installer.exe" -Wait -ArgumentList "/S", "/D=C:\Slicer"
          Add-Content $env:GITHUB_ENV "SLICER=C:\Slicer\Slicer.exe"

      - name: Install Slicer on macOS
        if: runner.os == 'macOS'
        run: |
          curl -fsSL "$DOWNLOAD&os=macosx" -o "$RUNNER_TEMP/slicer.dmg"
          echo Y | PAGER=cat hdiutil attach "$RUNNER_TEMP/slicer.dmg" -mountpoint "$RUNNER_TEMP/image"
          cp -R "$RUNNER_TEMP/image/Slicer.app" "$RUNNER_TEMP"
          echo "SLICER=$RUNNER_TEMP/Slicer.app/Contents/MacOS/Slicer" >>"$GITHUB_ENV"

      - name: Test, and keep the archive that was installed
        run: |
          python -m pytest Testing/desktop --basetemp="$RUNNER_TEMP/tests"
          cp -R "$RUNNER_TEMP/tests/archive0" dist
      # The archive for Linux serves Windows too.
      - uses: actions/upload-artifact@v4
        if: runner.os != 'Windows'
        with:
          name: archive-${{ runner.os }}
          path: dist/*.zip
          if-no-files-found: error

  attach:
    if: github.event_name == 'release'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release upload "$TAG" ./*.zip --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.event.release.tag_name }}
