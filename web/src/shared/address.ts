// What the reader is looking at. All of it is in the address, so reload, Back, Forward and a copied link keep it.
import { useLayoutEffect, useState } from "preact/hooks";

/** A filter's key is how the address spells it: `kind=value`. */
export const filterKey = (kind: string, value: string) => new URLSearchParams([[kind, value]]).toString();

/** Fields that have one value each, and the keys of the filters that apply. */
export type View<Field extends string> = Record<Field, string> & { filters: string[] };

export interface Address<Field extends string> {
  view: View<Field>;
  viewAt(address: string): View<Field>;
  /** The address of this view with some changes, for a link. */
  href(changes?: Partial<View<Field>>): string;
  /**
   * Settles once the new view is drawn. With "replace", Back skips the change. With "typing", it replaces the entry
   * that the typing began, so that Back undoes a search and not one letter of it.
   */
  change(changes: Partial<View<Field>>, how?: "push" | "replace" | "typing"): Promise<void>;
}

/**
 * A field at its default is left out of the address. `onArrive` is called once a view that came from outside is drawn:
 * on loading, or from a plain link or the address bar.
 */
export function useAddress<Field extends string>(
  defaults: Record<Field, string>,
  filterKinds: readonly string[] = [],
  onArrive?: (view: View<Field>) => void,
): Address<Field> {
  const names = Object.keys(defaults) as Field[];

  const current = () => viewAt(location.hash);

  function viewAt(address: string): View<Field> {
    const given = new URLSearchParams(address.slice(1));
    const filters = [...given].filter(([kind]) => filterKinds.includes(kind)).map((pair) => filterKey(...pair));
    const fields = Object.fromEntries(names.map((name) => [name, given.get(name) ?? defaults[name]]));
    return { ...fields, filters: [...new Set(filters)] } as View<Field>;
  }

  function spelled(view: View<Field>): string {
    const fields = names.filter((name) => view[name] !== defaults[name]).map((name) => filterKey(name, view[name]));
    return `#${[...view.filters, ...fields].join("&")}`;
  }

  const [state, setState] = useState(() => ({ view: current(), whenDrawn: onArrive }));
  useLayoutEffect(() => state.whenDrawn?.(state.view), [state]);
  useLayoutEffect(() => {
    const follow = (event: PopStateEvent) =>
      setState({ view: current(), whenDrawn: event.state ? undefined : onArrive });
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);

  return {
    view: state.view,
    viewAt,
    href: (changes) => spelled({ ...state.view, ...changes }),
    change(changes, how = "push") {
      const address = spelled({ ...current(), ...changes });
      if (address !== spelled(current())) {
        const replaces = how === "replace" || (how === "typing" && history.state?.how === "typing");
        history[replaces ? "replaceState" : "pushState"]({ how }, "", address);
      }
      return new Promise((resolve) => setState({ view: current(), whenDrawn: () => resolve() }));
    },
  };
}
