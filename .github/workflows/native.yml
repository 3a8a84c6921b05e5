name: Native builds and tests

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      CAN_SIGN_FOR_WINDOWS: ${{ secrets.WINDOWS_CERTIFICATE != '' && github.event_name == 'push' }}
      CAN_SIGN_FOR_MACOS: ${{ secrets.MACOS_CERTIFICATE != '' && github.event_name == 'push' }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      # On their own and first, since Wine cannot run ConPTY: no other run tries it.
      - name: Test terminals on ConPTY
        if: runner.os == 'Windows'
        run: python dev.py test tests/server/test_terminals.py tests/desktop/test_terminals_page.py
      - name: Allow the namespaces that keep the agents off the network
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run both suites, with the real agents
        if: runner.os == 'Linux'
        run: python dev.py e2e --numprocesses=2 -m "not wine"
      - name: Test fresh installs
        if: runner.os == 'Linux'
        run: python dev.py smoke
      - name: Test
        if: runner.os != 'Linux'
        run: python dev.py test --numprocesses=2 -m "not real or frozen"

      - name: Install NSIS
        if: runner.os == 'Windows'
        run: choco install nsis --no-progress -y
      - name: Prepare signing for Windows
        if: runner.os == 'Windows' && env.CAN_SIGN_FOR_WINDOWS == 'true'
        shell: pwsh
        env:
          CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
          PASSWORD: ${{ secrets.WINDOWS_CERTIFICATE_PASSWORD }}
        run: |
          $file = "$env:RUNNER_TEMP\certificate.pfx"
          [IO.File]::WriteAllBytes($file, [Convert]::FromBase64String($env:CERTIFICATE))
          $password = ConvertTo-SecureString $env:PASSWORD -AsPlainText -Force
          $certificate = Import-PfxCertificate $file Cert:\CurrentUser\My -Password $password
          $tool = Get-Item "${env:ProgramFiles(x86)}\Windows Kits\10\bin\*\x64\signtool.exe" | Select-Object -Last 1
          $options = "/sha1 $($certificate.Thumbprint) /fd sha256 /tr http://timestamp.digicert.com /td sha256"
          Set-Content "$env:RUNNER_TEMP\sign.cmd" "@`"$tool`" sign $options %1"
          Add-Content $env:GITHUB_ENV "DEPUTIZE_SIGN=$env:RUNNER_TEMP\sign.cmd"
      - name: Prepare signing for macOS
        if: runner.os == 'macOS' && env.CAN_SIGN_FOR_MACOS == 'true'
        uses: apple-actions/import-codesign-certs@v3
        with:
          p12-file-base64: ${{ secrets.MACOS_CERTIFICATE }}
          p12-password: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
      - name: Choose the macOS identity
        if: runner.os == 'macOS' && env.CAN_SIGN_FOR_MACOS == 'true'
        run: echo "DEPUTIZE_SIGN=Developer ID Application" >> "$GITHUB_ENV"

      # On Debian 12, since a build runs only where the C library is as new as the one it was made with.
      - name: Build for Linux
        if: runner.os == 'Linux'
        run: >
          git archive HEAD | docker run --rm --interactive --volume "$PWD/dist:/source/dist" --workdir /source
          python:3.11-bookworm sh -c 'tar --extract && python installer/build.py'
      - name: Build
        if: runner.os != 'Linux'
        run: python installer/build.py
      - name: Install and uninstall
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          Start-Process (Get-Item dist\*.exe) /S -Wait
          $folder = "$env:LOCALAPPDATA\Programs\Deputize"
          & "$folder\deputize.exe" start
          & "$folder\deputize.exe" run --agent mock hello
          if ($LASTEXITCODE) { exit 1 }
          $order = @{ command = $env:ComSpec, "/c", "echo on-a-terminal"; columns = 80; rows = 24 }
          $order.environment = @{ SystemRoot = $env:SystemRoot }
          $shown = $order | ConvertTo-Json -Compress | & "$folder\deputize.exe" _pty
          if ("$shown" -notmatch "on-a-terminal") { throw "The installed ConPTY said: $shown" }
          Start-Process "$folder\uninstall.exe" /S -Wait
          if (Test-Path "$folder\deputize.exe") { exit 1 }
      - uses: actions/upload-artifact@v4
        with:
          name: deputize-${{ runner.os }}
          path: dist/*
          if-no-files-found: error

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish the packages with their checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          test -f "Deputize-${GITHUB_REF_NAME#v}-setup.exe"  # The tag must name the version that was built.
          packages=(*)
          sha256sum "${packages[@]}" > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" "${packages[@]}" SHA256SUMS --verify-tag --generate-notes
