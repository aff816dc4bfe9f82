import { assertNoBlankPart, assertNotBlanked } from '../../shared/parameters/expressions';
import { readNamedFolder } from '../../shared/parameters/folderField';
import { readSwitch } from '../../shared/parameters/readValue';
import type { InputItem } from './ActionRun';

export function readRequiredFolder(item: InputItem, name: string, label: string): string {
	const folder = readNamedFolder(item.get(name, ''), label, item.index);
	assertNoBlankPart(item.node, name, label, item.evaluate);
	return folder;
}

export function readItemSwitch({ node, get }: InputItem, name: string, label: string): boolean {
	const value = get(name, '');
	assertNotBlanked(node, name, label, value);
	return readSwitch(value, label);
}
