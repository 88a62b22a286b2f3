#!/usr/bin/env bash
# Chromium, which the tests of `pulse ui` and `pulse report` open the page in.
source "$(dirname "$0")/../common.sh"

apt_install chromium fonts-dejavu-core
