import { MailError } from '../../mail/errors';
import { assertNotBlanked, expressionsIn } from '../../shared/parameters/expressions';
import { findFields } from '../../shared/parameters/fieldReferences';
import { readFolder, readNamedFolder } from '../../shared/parameters/folderField';
import { readSwitch, readText } from '../../shared/parameters/readValue';
import type { InputItem } from './ActionRun';

export function readRequiredFolder(item: InputItem, name: string, label: string): string {
	const folder = readNamedFolder(item.get(name, ''), label, item.index);
	assertWholePath(item, name, label);
	return folder;
}

/** With an empty cell, `Projects/{{ $json.name }}` would name the folder Projects itself. */
export function assertWholePath(
	{ node, index, evaluate }: InputItem,
	name: string,
	label: string,
): void {
	const expressions = expressionsIn(node, name);
	if (expressions.length === 1 && readFolder(node.parameters[name]) === `={{${expressions[0]}}}`)
		return;
	const blank = expressions.find(
		(code) => !findFields(code).isOptional && readText(evaluate(code)) === '',
	);
	if (blank === undefined) return;
	throw new MailError(
		'INVALID_INPUT',
		`{{${blank}}} in '${label}' gives nothing for item ${index}`,
		{
			advice:
				"Fill that field in the item, or leave the item out. If it may be empty, add ?? '' after it.",
		},
	);
}

export function readItemSwitch({ node, get }: InputItem, name: string, label: string): boolean {
	const value = get(name, '');
	assertNotBlanked(node, name, label, value);
	return readSwitch(value, label);
}
