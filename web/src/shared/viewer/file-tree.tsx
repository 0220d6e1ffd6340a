// A subject's folders and files as a tree, in which a file opens in place.
import type { FilePassage, ShownFiles } from "../../records";
import { Chip, Fold } from "../components";
import { plural } from "../format";
import { Hits } from "../search";
import { LeftOut, LongList } from "./long-list";
import { EvidenceChip, MarkedName, exceptImages, useMarks } from "./marks";
import { Passage } from "./passage";

const DEEPEST_FOLDER = 6;
const MOST_FILES_IN_AN_OPEN_TREE = 40;

const fileNames = new Intl.Collator("en", { numeric: true });

export function FileTree({ part }: { part: ShownFiles }) {
  if (!part.Count) return <i class="muted">There are no files.</i>;
  return (
    <div class="tree">
      <FolderContent files={part.Passages} depth={0} total={part.Count} />
      <LeftOut count={part.Count - part.Passages.length} noun="file" />
    </div>
  );
}

/** Folders past the deepest stay in the file's name, so that no path is indented off the screen. */
function stepsOf(path: string): string[] {
  const steps = path.split(/\/(?!$)/); // The name of a folder that is left out keeps its slash.
  const rest = steps.splice(DEEPEST_FOLDER);
  return rest.length ? [...steps, rest.join("/")] : steps;
}

/** `files` all lie in one folder, which is `depth` steps down, in a tree of `total` files. Its folders come first. */
function FolderContent({ files, depth, total }: { files: FilePassage[]; depth: number; total: number }) {
  const { isMarked, terms } = useMarks();
  const nameOf = (file: FilePassage) => stepsOf(file.Name)[depth] ?? "";
  const { here = [], below = [] } = Object.groupBy(files, (file) =>
    stepsOf(file.Name).length === depth + 1 ? "here" : "below",
  );
  const entries = [
    ...[...Map.groupBy(below, nameOf)].map(([name, within]) => ({ name, within, file: null })),
    ...here.map((file) => ({ name: nameOf(file), within: [file], file })),
  ].sort((one, other) => Number(!other.file) - Number(!one.file) || fileNames.compare(one.name, other.name));

  function folder(name: string, within: FilePassage[]) {
    const summary = (
      <>
        <b class="name one-line" title={name}>
          <Hits text={`${name}/`} terms={terms} />
        </b>
        <span class="size muted">{plural(within.length, "file")}</span>
      </>
    );
    return (
      <Fold class="folder" summary={summary} open={total <= MOST_FILES_IN_AN_OPEN_TREE || within.some(isMarked)}>
        <FolderContent files={within} depth={depth + 1} total={total} />
      </Fold>
    );
  }

  return (
    <LongList
      items={entries}
      noun="item"
      isWanted={({ within }) => within.some(isMarked)}
      draw={({ name, within, file }) =>
        file ? <File name={name} file={file} isAlone={total === 1} /> : folder(name, within)
      }
    />
  );
}

function File({ name, file, isAlone }: { name: string; file: FilePassage; isAlone: boolean }) {
  const { quotesOf, terms, isUnfolded, hasHit } = useMarks();
  const quotes = quotesOf(file);
  const remarks = [!file.HasUnread && file.NotShown, file.Size != null && sizeInWords(file.Size)];
  const heading = (
    <>
      <span class="name one-line" title={file.Name}>
        <MarkedName name={name} quotes={file.Image ? [] : exceptImages(quotes)} terms={terms} />
      </span>
      <EvidenceChip quotes={quotes} />
      {file.HasUnread && <Chip tone="warn">{file.NotShown ? "Unread" : "Partly unread"}</Chip>}
      <span class="size muted">{remarks.filter(Boolean).join(", ")}</span>
    </>
  );
  if (file.NotShown) return <div class="file binary">{heading}</div>;
  return (
    <Fold
      class={file.Document ? "file" : "file code"}
      summary={heading}
      open={isAlone || isUnfolded || Boolean(file.Image) || hasHit(file)}
      isNeeded={quotes.length > 0}
    >
      <Passage passage={file} />
    </Fold>
  );
}

function sizeInWords(bytes: number): string {
  if (bytes < 1000) return plural(bytes, "byte");
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
