import { stat } from 'node:fs/promises';
import { basename, isAbsolute, relative, resolve, sep } from 'node:path';
import { isBinaryValue } from 'n8n-workflow';
import type { IBinaryData, IBinaryKeyData, IDataObject, IExecuteFunctions } from 'n8n-workflow';
import { detectExtension, detectMimeType } from 'nodemailer/lib/mime-funcs';

import { oneLine } from '../../mail/compose/original';
import { MAX_FILES, type OutgoingFile, tooManyFiles } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import type { ItemParameters } from '../../shared/parameters/readParameters';
import { expandHome, readText } from '../../shared/parameters/readValue';
import { requireText } from './text';

const MAX_FILE_NAME = 255;
const MAX_SEPARATORS_IN_NAME = 8;
/** The field's name in an expression such as `$('Logo').item.binary.logo`. */
const BINARY_FIELD = /binary(?:\??\.(\w+)|\[\s*['"]([^'"]+))/g;

/** The files that one item can attach: its binaries, and those in the attachment directory. */
export class ItemFiles {
	private readonly known = new Map<string, OutgoingFile>();
	private readonly listed = new Set<string>();
	/** The files of earlier nodes, by the name of their field there. */
	private readonly givenFields = new Map<string, string>();

	constructor(
		private readonly host: IExecuteFunctions,
		private readonly itemIndex: number,
		private binaries: IBinaryKeyData = {},
		private readonly parameters: ItemParameters,
	) {}

	/** The files of another item, such as the received email that this one comes from. */
	of(binaries: IBinaryKeyData): ItemFiles {
		return new ItemFiles(this.host, this.itemIndex, binaries, this.parameters);
	}

	/** Makes these files known too, where the item has none of the same name. */
	include(binaries: IBinaryKeyData): void {
		this.binaries = { ...binaries, ...this.binaries };
	}

	/**
	 * As `named`, for the parameter Attachments, whose expression can also give the binaries of an
	 * earlier node. An item's own field must not: it could name any file that n8n has stored.
	 */
	async given(value: unknown): Promise<OutgoingFile[]> {
		const values = [value].flat();
		const code = this.parameters.expressions('attachments').join(' ');
		const fields = Array.from(code.matchAll(BINARY_FIELD), (match) => match[1] ?? match[2]);
		// With a condition or a fallback, the code does not tell which field each file comes from.
		if (fields.length !== values.filter(isBinaryValue).length) fields.length = 0;
		const entries = values.flatMap((entry): Array<[field: string | undefined, entry: unknown]> => {
			if (isBinaryValue(entry)) return [[fields.shift(), entry]];
			const inner = typeof entry === 'object' ? Object.entries(entry ?? {}) : [];
			const isAllFiles = inner.length > 0 && inner.every(([, one]) => isBinaryValue(one));
			return isAllFiles ? inner : [[undefined, entry]];
		});
		if (entries.length > MAX_FILES) throw tooManyFiles();
		const added: IBinaryKeyData = {};
		const names = entries.map(([field, entry], at) => {
			if (!isBinaryValue(entry)) return entry;
			const property = `given file ${at + 1}`;
			added[property] = entry as IBinaryData;
			if (field) this.givenFields.set(field, property);
			return property;
		});
		this.include(added);
		return await this.named(names);
	}

	get properties(): string[] {
		return Object.keys(this.binaries);
	}

	/** A received email's images by Content-ID, from its binaries and a full item's list of files. */
	async receivedImages(json: IDataObject): Promise<Map<string, OutgoingFile>> {
		const images = new Map<string, OutgoingFile>();
		const add = async (id: unknown, name: unknown): Promise<void> => {
			const contentId = readText(id).replace(/^<|>$/g, '');
			const file = contentId && (await this.find(readText(name)));
			if (file) images.set(contentId, file);
		};
		for (const [name, { contentId }] of Object.entries(this.binaries)) await add(contentId, name);
		const listed: IDataObject[] = Array.isArray(json.files) ? json.files : [];
		for (const one of listed) await add(one.contentId, one.binaryProperty || one.path);
		return images;
	}

	/**
	 * The files that an array names, or a list with commas, semicolons or line breaks, each once. A
	 * name may itself hold commas, so the longest run of pieces that names a file wins.
	 */
	async named(value: unknown): Promise<OutgoingFile[]> {
		// Pieces stand at the even places, and their separators between them.
		const lists = [value].flat().map((one) => requireText(one, 'Attachments').split(/([,;\n])/));
		if (lists.flat().length > 2 * MAX_FILES) throw tooManyFiles();
		const files = new Set<OutgoingFile>();
		for (const pieces of lists) {
			for (let start = 0; start < pieces.length; start += 2) {
				if (pieces[start].trim() === '') continue;
				let end = Math.min(start + 2 * MAX_SEPARATORS_IN_NAME, pieces.length - 1);
				let file: OutgoingFile | undefined;
				while (!(file = await this.find(nameOf(pieces.slice(start, end + 1)), true))) {
					if (end === start) throw this.missing(pieces[start].trim());
					end -= 2;
				}
				files.add(file);
				start = end;
			}
		}
		return [...files];
	}

	/** By binary property, else by a binary's file name, else by path. A file is always the same object. */
	async find(name: string, isListed = false): Promise<OutgoingFile | undefined> {
		const property = Object.hasOwn(this.binaries, name)
			? name
			: (this.givenFields.get(name) ?? this.propertyOf(name, isListed));
		if (property !== undefined && isListed) this.listed.add(property);
		const id = property === undefined ? `path:${name}` : `binary:${property}`;
		if (this.known.has(id)) return this.known.get(id);

		const file = await (property === undefined
			? this.fromDirectory(name)
			: this.fromBinary(property));
		if (!file) return undefined;
		const fileName = oneLine(file.fileName).slice(-MAX_FILE_NAME).toWellFormed();
		const read = async (): Promise<Buffer> => await file.read().catch(unreadable(fileName));
		this.known.set(id, { ...file, fileName, read });
		return this.known.get(id);
	}

	missing(name: string): MailError {
		const binaries = Object.entries(this.binaries).map(([key, { fileName }]) =>
			fileName ? `${key} (${fileName})` : key,
		);
		const fields = binaries.slice(0, 10).join(', ');
		const has = fields ? `the binary fields ${fields}` : 'no binary fields';
		const { directory } = this;
		const paths = directory
			? `${directory} has no such file`
			: "paths need the option 'Attachment Directory'";
		return new MailError('ATTACHMENT_MISSING', `The attachment "${name}" was not found`, {
			advice: `Name a binary field, its file name, or a path. The item has ${has}, and ${paths}. For a file of an earlier node, put {{ $('Node').item.binary.data }} in 'Attachments'.`,
		});
	}

	/** Empty where paths are not allowed. Read only for a file that is no binary. */
	private get directory(): string {
		return readText(this.parameters.get('options.attachmentDirectory'));
	}

	/** A received email can hold two files of one name, so a repeated name means the next of them. */
	private propertyOf(fileName: string, isListed: boolean): string | undefined {
		const wanted = fileName.normalize();
		const all = this.properties.filter(
			(key) => this.binaries[key].fileName?.normalize() === wanted,
		);
		return all.find((key) => isListed && !this.listed.has(key)) ?? all[0];
	}

	private async fromBinary(property: string): Promise<OutgoingFile> {
		const { helpers } = this.host;
		const binary = this.binaries[property];
		const { id, data, mimeType, fileName, fileExtension } = binary;
		const stored = id ? await helpers.getBinaryMetadata(id).catch(unreadable(property)) : undefined;
		return {
			fileName: fileName || `${property}.${fileExtension ?? detectExtension(mimeType)}`,
			contentType: mimeType ?? '',
			size: stored?.fileSize ?? Buffer.byteLength(data ?? '', 'base64'),
			read: async () => await helpers.getBinaryDataBuffer(this.itemIndex, binary),
		};
	}

	/** The file of that name in the directory, if there is one. Links may not lead out of it. */
	private async fromDirectory(name: string): Promise<OutgoingFile | undefined> {
		const { helpers } = this.host;
		if (this.directory === '') return undefined;
		const given = resolve(expandHome(this.directory));
		const directory = await helpers.resolvePath(given).catch(() => given);
		const asked = resolve(directory, name);
		const notAllowed = (reason: string, advice: string): MailError =>
			new MailError('ATTACHMENT_NOT_ALLOWED', `The attachment "${name}" ${reason}`, { advice });
		const outside = (): MailError =>
			notAllowed("is outside 'Attachment Directory'", 'Move the file there, or change the option.');
		// Before the disk is asked, so that an item cannot learn which files exist elsewhere.
		if (!isInside(directory, asked) && !isInside(given, asked)) throw outside();
		const path = await helpers.resolvePath(asked).catch(() => undefined);
		if (!path) return undefined;
		if (!isInside(directory, path)) throw outside();
		if (helpers.isFilePathBlocked(path)) {
			const advice =
				"Choose an 'Attachment Directory' inside N8N_RESTRICT_FILE_ACCESS_TO (~/.n8n-files by default).";
			throw notAllowed('is in a place that n8n does not allow', advice);
		}
		const found = await stat(path).catch(() => undefined);
		if (!found?.isFile()) return undefined;
		return {
			fileName: basename(asked),
			contentType: detectMimeType(basename(asked)),
			size: found.size,
			read: async () => Buffer.concat(await (await helpers.createReadStream(path)).toArray()),
		};
	}
}

function isInside(directory: string, path: string): boolean {
	const way = relative(directory, path);
	return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

function unreadable(name: string): (error: Error) => never {
	return ({ message: reason }) => {
		const message = `The attachment "${name}" cannot be read: ${reason}`;
		throw new MailError('ATTACHMENT_MISSING', message, {
			advice: 'Check that the file is still there, and that n8n may read it.',
		});
	};
}

function nameOf(pieces: string[]): string {
	const name = pieces.join('').trim();
	return name.replace(/^"(.*)"$/, '$1');
}
