#!/usr/bin/env bash
# Chromium, and a virtual desktop with GTK programs, for the tests of pulse-browser.
source "$(dirname "$0")/../common.sh"

apt_install chromium fonts-dejavu-core xvfb dbus at-spi2-core galculator zenity tesseract-ocr tesseract-ocr-eng
