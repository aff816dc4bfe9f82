import { readNamedFolder } from '../../shared/parameters/folderField';
import type { InputItem } from './ActionRun';

export function readRequiredFolder(item: InputItem, name: string, label: string): string {
	return readNamedFolder(item.get(name, ''), label, item.index);
}
