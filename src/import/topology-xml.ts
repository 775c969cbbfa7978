import { XmlText } from '@rgrove/parse-xml';
import { API_VERSION } from '../model/documents.ts';
import { listChoices, type Path } from '../model/problems.ts';
import { isMap } from '../model/records.ts';
import { elementsIn, tagOf, type XmlElement, type XmlFile } from './xml.ts';

type Fields = Record<string, unknown>;

/** The elements that each may hold. */
const INSIDE: Record<string, readonly string[]> = {
  topology: ['zone', 'host', 'link'],
  zone: ['zone', 'host'],
  host: ['resources', 'resource', 'labels', 'label'],
};

const LISTS = ['levels', 'between'];

/** As in YAML, text becomes a number only where it would be written back letter for letter. */
const scalar = (text: string): string | number =>
  Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : text;

const attributesOf = ({ attributes }: XmlElement): [string, string][] =>
  Object.entries(attributes)
    .filter(([name]) => !/^(xmlns(:|$)|xsi:)/.test(name))
    .map(([name, text]) => [name, text.trim()]);

/** A `<topology>` as the document that it stands for. Only its shape is checked here; the rest is for the schema. */
export class TopologyXml {
  readonly document: Fields;
  /** The element that each map came from, and that of each entry which came from an inner one. */
  readonly #origins = new WeakMap<object, { element: XmlElement; entries: Map<string, XmlElement> }>();

  constructor(private readonly file: XmlFile) {
    const { root } = file;
    if (tagOf(root) !== 'topology') {
      const advice =
        tagOf(root) === 'graphml' ? 'make a Topology of it with fairslice import' : 'it must be <topology>';
      throw file.fault(root, `the outermost element is <${root.name}>; ${advice}`, '');
    }
    const { name, ...spec } = this.#read(root);
    this.document = { apiVersion: API_VERSION, kind: 'Topology', metadata: { name }, spec };
  }

  /** The line of the value at `path`, or of the nearest one above it that the file has. */
  lineOf(path: Path): number {
    let value: unknown = this.document;
    let [element, attribute]: [XmlElement, string?] = [this.file.root];
    for (const step of path) {
      if (typeof value !== 'object' || value === null) break;
      if (isMap(value)) attribute = String(step);
      element = this.#origins.get(value)?.entries.get(String(step)) ?? element;
      value = (value as Fields)[step];
      element = this.#origins.get(value as object)?.element ?? element;
    }
    return this.file.lineOf(element, attribute);
  }

  #read(element: XmlElement): Fields {
    const fields: Fields = Object.fromEntries(
      attributesOf(element).map(([name, text]) => [
        name,
        LISTS.includes(name) ? text.split(/[\s,]+/).filter(Boolean) : scalar(text),
      ]),
    );
    this.#origins.set(fields, { element, entries: new Map() });
    for (const inner of this.#inside(element)) {
      const key = tagOf(inner).replace(/s?$/, 's');
      if (key in element.attributes) throw this.file.fault(element, 'is given by inner elements only', key);
      if (tagOf(element) === 'host') {
        fields[key] ??= Object.create(null);
        this.#addEntries(fields[key] as Fields, inner);
      } else {
        fields[key] ??= [];
        (fields[key] as Fields[]).push(this.#read(inner));
      }
    }
    return fields;
  }

  #inside(element: XmlElement): XmlElement[] {
    if (element.children.some((child) => child instanceof XmlText && child.text.trim() !== '')) {
      throw this.file.fault(element, 'holds text; values go in attributes, like <host name="h1">');
    }
    const [inner, allowed] = [elementsIn(element), INSIDE[tagOf(element)] ?? []];
    const stray = inner.find((each) => !allowed.includes(tagOf(each)));
    if (stray) throw this.file.fault(stray, `unknown element in <${element.name}> (${listChoices(allowed)})`);
    return inner;
  }

  /** `<labels model="A100"/>`, or `<label name="example.org/model" value="A100"/>` for a key that XML would not take. */
  #addEntries(map: Fields, element: XmlElement): void {
    this.#inside(element);
    let entries = attributesOf(element);
    if (!tagOf(element).endsWith('s')) {
      const { name, value } = Object.fromEntries(entries);
      if (name === undefined || value === undefined || entries.length > 2) {
        throw this.file.fault(element, 'must have the attributes name and value, and no others');
      }
      entries = [[name, value]];
    }
    const origin = this.#origins.get(map) ?? { element, entries: new Map() };
    this.#origins.set(map, origin);
    for (const [key, text] of entries) {
      if (key in map) throw this.file.fault(element, 'is given twice', key);
      map[key] = scalar(text);
      origin.entries.set(key, element);
    }
  }
}
