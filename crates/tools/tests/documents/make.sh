#!/bin/sh
# Has LibreOffice write handbook.pdf and handbook.docx. They are committed, so tests do not need it.
# On Debian it takes libreoffice-writer, hyphen-en-us, fonts-dejavu-core and fonts-wqy-microhei.
set -eu
cd "$(dirname "$0")"
for format in pdf docx; do
    soffice --headless --convert-to "$format" handbook.fodt
done
