# `sam build` runs this target in a copy of this folder.
build-EngineLayer:
	python3 build.py "$(ARTIFACTS_DIR)/python"
