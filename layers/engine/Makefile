# `sam build` runs each target in a copy of this folder.
build-EngineLayer:
	python3 build.py "$(ARTIFACTS_DIR)/python"

build-DocumentsLayer:
	python3 build.py "$(ARTIFACTS_DIR)/python" documents
