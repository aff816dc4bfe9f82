import { hash } from 'node:crypto';
import { constants, type Stats } from 'node:fs';
import { lstat, mkdir, rm } from 'node:fs/promises';
import { basename, dirname, extname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { FileSystemHelperFunctions, ResolvedFilePath } from 'n8n-workflow';

import { KeyedMutex } from '../../mail/async';
import { MailError } from '../../mail/errors';
import type { MessageFile } from '../../mail/message';
import type { DirectoryTarget } from './settings';

type Files = FileSystemHelperFunctions;

/** One mail at a time writes to a folder, so that none compares its file with a half-written one. */
const folderLocks = new KeyedMutex();

function codeOf(error: unknown): string {
	return (error as NodeJS.ErrnoException).code ?? '';
}

async function lstatIfThere(path: string): Promise<Stats | undefined> {
	try {
		return await lstat(path);
	} catch (error) {
		if (codeOf(error) === 'ENOENT') return undefined;
		throw error;
	}
}

/** n8n's `resolvePath` needs the parent to exist, and nothing may be made before it is checked. */
async function resolveMissing(files: Files, path: string): Promise<string> {
	try {
		return await files.resolvePath(path);
	} catch (error) {
		if (codeOf(error) !== 'ENOENT' || dirname(path) === path) throw error;
		return join(await resolveMissing(files, dirname(path)), basename(path));
	}
}

function allowed(files: Files, path: string): ResolvedFilePath {
	if (files.isFilePathBlocked(path as ResolvedFilePath)) throw pathBlocked(path);
	return path as ResolvedFilePath;
}

/** The directory's real path. Throws if n8n bars it, and creates nothing. */
export async function checkDirectory(files: Files, directory: string): Promise<string> {
	try {
		return allowed(files, await resolveMissing(files, directory));
	} catch (error) {
		throw fileNotSaved(error);
	}
}

/** Whether `path` now holds `content`. Never touches a file that holds something else. */
async function claim(files: Files, path: ResolvedFilePath, content: Buffer): Promise<boolean> {
	const existing = await lstatIfThere(path);
	if (existing) {
		if (!existing.isFile() || existing.size !== content.length) return false;
		return content.equals(await buffer(await files.createReadStream(path)));
	}
	try {
		await files.writeContentToFile(path, content, constants.O_EXCL);
		return true;
	} catch (error) {
		if (codeOf(error) === 'EEXIST') return await claim(files, path, content);
		// A stump would keep the name, and push the whole file to a numbered one on the next try.
		if (['ENOSPC', 'EDQUOT', 'EFBIG'].includes(codeOf(error))) await rm(path, { force: true });
		throw error;
	}
}

async function saveNumbered(files: Files, folder: string, list: MessageFile[]): Promise<string[]> {
	const paths = new Set<string>();
	const nextNumbers = new Map<string, number>();
	for (const { fileName, content } of list) {
		const name = pathSegment(fileName);
		let number = nextNumbers.get(name) ?? 0;
		let path: ResolvedFilePath;
		do path = allowed(files, join(folder, numberedName(name, number++)));
		while (paths.has(path) || !(await claim(files, path, content)));
		nextNumbers.set(name, number);
		paths.add(path);
	}
	return [...paths];
}

async function saveOver(files: Files, folder: string, list: MessageFile[]): Promise<string[]> {
	const paths: string[] = [];
	for (const { fileName, content } of list) {
		const path = allowed(files, join(folder, pathSegment(fileName)));
		if ((await lstatIfThere(path))?.isSymbolicLink()) throw pathBlocked(path);
		await files.writeContentToFile(path, content);
		paths.push(path);
	}
	return paths;
}

/** Writes one mail's files to `<directory>/<mailName>/`, and returns the path of each. */
export async function saveToDirectory(
	files: Files,
	{ directory, onNameClash }: DirectoryTarget,
	mailName: string,
	list: MessageFile[],
): Promise<string[]> {
	const root = await checkDirectory(files, directory);
	const folder = allowed(files, join(root, pathSegment(mailName)));
	const save = async (): Promise<string[]> => {
		if ((await lstatIfThere(folder))?.isSymbolicLink()) throw pathBlocked(folder);
		await mkdir(folder, { recursive: true });
		return await (onNameClash === 'number' ? saveNumbered : saveOver)(files, folder, list);
	};
	return await folderLocks.run(save, folder);
}

function pathBlocked(path: string): MailError {
	return new MailError('PATH_BLOCKED', `Attachments may not be saved to ${path}`, {
		advice:
			"Choose a 'Directory' inside N8N_RESTRICT_FILE_ACCESS_TO (~/.n8n-files by default), with no symbolic links in it, and check N8N_BLOCK_FILE_PATTERNS.",
	});
}

export function fileNotSaved(error: unknown): MailError {
	if (error instanceof MailError) return error;
	return new MailError('FILE_NOT_SAVED', `A file could not be saved: ${(error as Error).message}`, {
		advice: "Check free space and permissions on n8n's machine. The email was not changed.",
	});
}

/** File systems allow 255. The rest is room for a number. */
const MAX_NAME_BYTES = 240;
const MAX_EXTENSION_LENGTH = 16;

/** What Windows or Unix refuses, controls, and the marks that make a name read backwards. */
const RESTRICTED = /[<>:"/\\|?*\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]|[. ]$/gu;
/** Windows' devices, and the one name that n8n bars by default. */
const RESERVED = /^(?:(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)|\.git$)/i;

function splitExtension(name: string): [stem: string, extension: string] {
	const extension = extname(name);
	if (!extension || extension.length > MAX_EXTENSION_LENGTH) return [name, ''];
	return [name.slice(0, -extension.length), extension];
}

/** The hash keeps names apart that differ only in the part that is cut. */
function shorten(name: string): string {
	const [stem, extension] = splitExtension(name);
	const ending = `~${hash('sha256', name).slice(0, 12)}${extension}`;
	const room = new Uint8Array(MAX_NAME_BYTES - Buffer.byteLength(ending));
	return stem.slice(0, new TextEncoder().encodeInto(stem, room).read) + ending;
}

/** Makes text that a sender chose into one harmless name of a file or directory. */
export function pathSegment(text: string): string {
	const cleaned = text.replace(RESTRICTED, '_');
	const name = cleaned === '' || RESERVED.test(cleaned) ? `_${cleaned}` : cleaned;
	return Buffer.byteLength(name) > MAX_NAME_BYTES ? shorten(name) : name;
}

export function numberedName(name: string, number: number): string {
	const [stem, extension] = splitExtension(name);
	return number === 0 ? name : `${stem}_${number}${extension}`;
}
